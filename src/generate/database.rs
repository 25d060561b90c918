//! The tables of a shop, with planted rules and planted errors.

use itertools::Itertools;
use rand::distr::weighted::WeightedIndex;
use rand::seq::{IndexedRandom, SliceRandom};
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;
use rusqlite::Connection;
use rusqlite::types::Value;

use crate::search::{TaskContext, get_default_options};
use crate::{Error, Result};

const SCHEMA: &str = "
    CREATE TABLE city (id INTEGER PRIMARY KEY, name TEXT, region TEXT);
    CREATE TABLE category (id INTEGER PRIMARY KEY, name TEXT);
    CREATE TABLE product (id INTEGER PRIMARY KEY, name TEXT, category_id INTEGER REFERENCES category, tax TEXT, price REAL);
    CREATE TABLE customer (
        id INTEGER PRIMARY KEY, name TEXT, city_id INTEGER REFERENCES city, age INTEGER, plan TEXT, support TEXT, status TEXT);
    CREATE TABLE orders (
        id INTEGER PRIMARY KEY, customer_id INTEGER REFERENCES customer, ordered_on DATE, shipping TEXT, payment TEXT);
    CREATE TABLE order_item (order_id INTEGER REFERENCES orders, product_id INTEGER REFERENCES product, quantity INTEGER);";

const TABLE_NAMES: [&str; 6] = ["city", "category", "product", "customer", "orders", "order_item"];
const REGIONS: [&str; 5] = ["Islands", "North", "East", "South", "West"];
const CATEGORIES: [&str; 4] = ["Books", "Office", "Garden", "Toys"];
const CITY_COUNT: usize = 40;
const ORDERS_PER_CUSTOMER: usize = 3;

/// The planted rules, as sentences.
pub const RULES: [&str; 4] = [
    "Orders of a customer whose city is in the region 'Islands' have the shipping 'air'.",
    "About 80% of the customers with both the plan 'monthly' and the support 'none' have the status 'churned'.",
    "Products in the category 'Books' have the tax 'reduced'.",
    "About 85% of the orders with 'printer' also have 'ink'.",
];

#[derive(Clone, Copy, Debug, clap::Args)]
#[group(skip)]
pub struct Options {
    /// Number of customers. The database has about 13 rows for each
    #[arg(long, value_name = "N", default_value_t = 2000, value_parser = clap::value_parser!(u32).range(100..=2_000_000))]
    pub customers: u32,
    /// Number of orders, and of products, that break their rule
    #[arg(long, value_name = "N", default_value_t = 2)]
    pub errors: usize,
    /// Permute every column but the keys independently, so that no rule remains
    #[arg(long)]
    pub shuffled: bool,
}

impl Default for Options {
    fn default() -> Self {
        get_default_options()
    }
}

type Rows = Vec<Vec<Value>>;

#[derive(Debug)]
pub struct GeneratedDatabase {
    /// The rows of each of `TABLE_NAMES`.
    tables: [Rows; 6],
    /// The table and the key of each planted error.
    pub errors: Vec<(&'static str, i64)>,
    /// Sentences that describe the planted rules and errors.
    pub notes: Vec<String>,
}

fn to_text(text: impl Into<String>) -> Value {
    Value::Text(text.into())
}

fn to_key(index: usize) -> Value {
    Value::Integer(index as i64 + 1)
}

fn choose_text(choices: &[&str], rng: &mut ChaCha8Rng) -> Value {
    to_text(*choices.choose(rng).expect("there are choices"))
}

/// Sets `column` to `value` in up to `count` of the rows `candidates`, and returns the keys of those rows.
fn plant_errors(
    rows: &mut Rows,
    candidates: &[usize],
    (column, value): (usize, &str),
    count: usize,
    rng: &mut ChaCha8Rng,
) -> Vec<i64> {
    let indexes = candidates.sample(rng, count).copied().sorted().collect_vec();
    indexes.iter().for_each(|&index| rows[index][column] = to_text(value));
    indexes.into_iter().map(|index| index as i64 + 1).collect()
}

fn generate_products(count: usize, rng: &mut ChaCha8Rng) -> Rows {
    let create_row = |index: usize| {
        let name =
            ["printer", "ink"].get(index).map_or_else(|| format!("product {}", index + 1), |&name| name.to_owned());
        let category = if index < 2 { 1 } else { rng.random_range(0..CATEGORIES.len()) };
        let tax =
            if category == 0 { to_text("reduced") } else { choose_text(&["standard", "standard", "exempt"], rng) };
        vec![
            to_key(index),
            to_text(name),
            to_key(category),
            tax,
            Value::Real(f64::from(rng.random_range(100..10_000)) / 100.0),
        ]
    };
    (0..count).map(create_row).collect()
}

/// Neither the plan nor the support alone makes churn more likely than not.
fn generate_customers(city_indexes: &[usize], rng: &mut ChaCha8Rng) -> Rows {
    let create_row = |(index, &city): (usize, &usize)| {
        let plan = choose_text(&["monthly", "yearly", "prepaid"], rng);
        let support = choose_text(&["none", "basic", "premium"], rng);
        let is_at_risk = plan == to_text("monthly") && support == to_text("none");
        let status = to_text(if rng.random_bool(if is_at_risk { 0.8 } else { 0.08 }) { "churned" } else { "active" });
        let (name, age) = (to_text(format!("customer {}", index + 1)), Value::Integer(rng.random_range(18..80)));
        vec![to_key(index), name, to_key(city), age, plan, support, status]
    };
    city_indexes.iter().enumerate().map(create_row).collect()
}

/// The popularity of products other than the printer and the ink follows Zipf's law.
fn generate_order_items(order_count: usize, product_count: usize, rng: &mut ChaCha8Rng) -> Rows {
    let popularity =
        WeightedIndex::new((2..product_count).map(|rank| 1.0 / (rank + 10) as f64)).expect("weights are positive");
    let mut rows = Rows::new();
    for order in 0..order_count {
        let has_printer = rng.random_bool(0.05);
        let has_ink = rng.random_bool(if has_printer { 0.85 } else { 0.05 });
        let mut products = [has_printer, has_ink].into_iter().positions(|is_bought| is_bought).collect_vec();
        let size = rng.random_range(2..=4);
        while products.len() < size {
            let product = rng.sample(&popularity) + 2;
            products.extend((!products.contains(&product)).then_some(product));
        }
        rows.extend(
            products.into_iter().map(|it| vec![to_key(order), to_key(it), Value::Integer(rng.random_range(1..=3))]),
        );
    }
    rows
}

/// Apart from the [`RULES`], all columns are independent.
pub fn generate_database(options: &Options, seed: u64, task: &TaskContext) -> Result<GeneratedDatabase> {
    let (rng, customer_count) = (&mut ChaCha8Rng::seed_from_u64(seed), options.customers as usize);
    let create_city =
        |index| vec![to_key(index), to_text(format!("city {}", index + 1)), to_text(REGIONS[index % REGIONS.len()])];
    let cities = (0..CITY_COUNT).map(create_city).collect();
    let categories = CATEGORIES.iter().enumerate().map(|(index, &name)| vec![to_key(index), to_text(name)]).collect();
    let mut products = generate_products((customer_count / 20).max(400), rng);
    let city_indexes = (0..customer_count).map(|_| rng.random_range(0..CITY_COUNT)).collect_vec();
    let customers = generate_customers(&city_indexes, rng);
    let (mut orders, mut island_orders) = (Rows::new(), Vec::new());
    for index in 0..customer_count * ORDERS_PER_CUSTOMER {
        task.check_cancelled()?;
        let customer = rng.random_range(0..customer_count);
        let is_on_island = city_indexes[customer].is_multiple_of(REGIONS.len());
        island_orders.extend(is_on_island.then_some(index));
        let shipping =
            if is_on_island { to_text("air") } else { choose_text(&["road", "road", "rail", "rail", "air"], rng) };
        let date = to_text(format!("2025-{:02}-{:02}", rng.random_range(1..=12), rng.random_range(1..=28)));
        orders.push(vec![
            to_key(index),
            to_key(customer),
            date,
            shipping,
            choose_text(&["card", "invoice", "voucher"], rng),
        ]);
    }
    let order_items = generate_order_items(orders.len(), products.len(), rng);

    let books = products.iter().positions(|row| row[2] == to_key(0)).collect_vec();
    let wrong_orders = plant_errors(&mut orders, &island_orders, (3, "road"), options.errors, rng);
    let wrong_products = plant_errors(&mut products, &books, (3, "standard"), options.errors, rng);
    let mut tables = [cities, categories, products, customers, orders, order_items];
    if options.shuffled {
        // The first column of a link table may stay: permuting all others has the same effect.
        for rows in &mut tables {
            for column in 1..rows.first().map_or(0, Vec::len) {
                task.check_cancelled()?;
                let mut values =
                    rows.iter_mut().map(|row| std::mem::replace(&mut row[column], Value::Null)).collect_vec();
                values.shuffle(rng);
                rows.iter_mut().zip(values).for_each(|(row, value)| row[column] = value);
            }
        }
        return Ok(GeneratedDatabase {
            tables,
            errors: Vec::new(),
            notes: vec!["The columns are shuffled: no rule holds.".to_owned()],
        });
    }
    let errors = wrong_orders
        .into_iter()
        .map(|key| ("orders", key))
        .chain(wrong_products.into_iter().map(|key| ("product", key)));
    let errors = errors.collect_vec();
    let mut notes = RULES.map(|rule| format!("Planted: {rule}")).to_vec();
    let error_list = errors.iter().map(|(table, key)| format!("{table} {key}")).join(", ");
    notes.extend((!errors.is_empty()).then(|| format!("Planted errors: {error_list}.")));
    Ok(GeneratedDatabase { tables, errors, notes })
}

impl GeneratedDatabase {
    pub fn count_rows(&self) -> u64 {
        self.tables.iter().map(|rows| rows.len() as u64).sum()
    }

    /// Creates and fills the tables. Fails if one of them exists. Call it inside a transaction.
    pub fn write_tables(&self, connection: &Connection, task: &TaskContext) -> Result<()> {
        let mut statement = connection.prepare("SELECT 1 FROM sqlite_schema WHERE name = ? COLLATE NOCASE")?;
        for name in TABLE_NAMES {
            if statement.exists([name])? {
                return Err(Error::invalid_data(format!("the file already has a table '{name}'; name a new file")));
            }
        }
        connection.execute_batch(SCHEMA)?;
        for (name, rows) in TABLE_NAMES.iter().zip(&self.tables) {
            let parameters = std::iter::repeat_n("?", rows.first().map_or(0, Vec::len)).join(", ");
            let mut insert = connection.prepare(&format!("INSERT INTO {name} VALUES ({parameters})"))?;
            for row in rows {
                task.check_cancelled()?;
                insert.execute(rusqlite::params_from_iter(row))?;
            }
        }
        Ok(())
    }
}
