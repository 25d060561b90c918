//! A generated shop database, in which only the structure and the planted rules relate any two columns.

use itertools::Itertools;
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;

use crate::common::TestDirectory;

const SCHEMA: &str = "
    CREATE TABLE genres (id INTEGER PRIMARY KEY, name TEXT);
    CREATE TABLE artists (id INTEGER PRIMARY KEY, name TEXT, origin TEXT);
    CREATE TABLE albums (id INTEGER PRIMARY KEY, name TEXT, artist_id REFERENCES artists);
    CREATE TABLE tracks (id INTEGER PRIMARY KEY, name TEXT, album_id REFERENCES albums, genre_id REFERENCES genres, mood TEXT);
    CREATE TABLE customers (id INTEGER PRIMARY KEY, name TEXT, city TEXT, country TEXT, plan TEXT, age INTEGER, churned INTEGER);
    CREATE TABLE invoices (id INTEGER PRIMARY KEY, customer_id REFERENCES customers, channel TEXT);
    CREATE TABLE invoice_lines (invoice_id REFERENCES invoices, track_id REFERENCES tracks);";

const GENRES: [&str; 8] = ["Jazz", "Blues", "Rock", "Pop", "Folk", "Soul", "Punk", "Opera"];
const COUNTRIES: [&str; 4] = ["Brazil", "Chile", "Norway", "Kenya"];

/// Creates and imports `shop.db`. Some customers buy far more than others, and a few tracks are hits. With
/// `has_planted_rules`, cities lie in countries, Brazilians who buy Jazz buy Blues, and those on the basic plan who
/// order by phone churn.
pub fn create_shop(seed: u64, has_planted_rules: bool) -> TestDirectory {
    let (directory, mut random) = (TestDirectory::default(), ChaCha8Rng::seed_from_u64(seed));
    let mut rows = (0..).zip(GENRES).map(|(id, name)| format!("genres VALUES ({id}, '{name}')")).collect_vec();
    rows.extend(
        (0..12).map(|id| format!("artists VALUES ({id}, 'artist {id}', 'origin {}')", random.random_range(0..3))),
    );
    rows.extend((0..24).map(|id| format!("albums VALUES ({id}, 'album {id}', {})", random.random_range(0..12))));
    for id in 0..80 {
        let [album, mood] = [24, 3].map(|bound| random.random_range(0..bound));
        rows.push(format!("tracks VALUES ({id}, 'track {id}', {album}, {}, 'mood {mood}')", id % 8));
    }
    let mut invoice_count = 0;
    for id in 0..1500 {
        let [city, plan, age] = [12, 3, 60].map(|bound| random.random_range(0..bound));
        let country = if has_planted_rules { city % 4 } else { random.random_range(0..4) };
        let (mut has_phoned, mut has_jazz) = (false, false);
        for _ in 0..if id % 5 == 0 { random.random_range(4..12) } else { random.random_range(1..3) } {
            let channel = ["phone", "web", "app", "store"][random.random_range(0..4)];
            invoice_count += 1;
            has_phoned |= channel == "phone";
            rows.push(format!("invoices VALUES ({invoice_count}, {id}, '{channel}')"));
            for _ in 0..random.random_range(1..4) {
                let track = (80.0 * random.random::<f64>().powi(2)) as u32;
                has_jazz |= track.is_multiple_of(8);
                rows.push(format!("invoice_lines VALUES ({invoice_count}, {track})"));
            }
        }
        if has_planted_rules && country == 0 && has_jazz {
            rows.push(format!("invoice_lines VALUES ({invoice_count}, {})", 1 + 8 * random.random_range(0..10)));
        }
        let churned =
            u8::from(random.random_bool(if has_planted_rules && plan == 0 && has_phoned { 0.9 } else { 0.1 }));
        let (country, plan) = (COUNTRIES[country], ["basic", "plus", "gold"][plan]);
        rows.push(format!(
            "customers VALUES ({id}, 'customer {id}', 'city {city}', '{country}', '{plan}', {}, {churned})",
            18 + age
        ));
    }
    let script = format!("BEGIN; {SCHEMA} {} COMMIT", rows.iter().map(|row| format!("INSERT INTO {row};")).join(""));
    directory.open_database("shop.db").execute_batch(&format!("PRAGMA foreign_keys = OFF; {script}")).unwrap();
    directory.expect_success("import shop.db");
    directory
}
