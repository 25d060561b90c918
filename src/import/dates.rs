//! Parses dates and times of day in their common formats.

use jiff::civil::{self, Date, DateTime};
use jiff::fmt::strtime;
use jiff::fmt::temporal::{DateTimeParser, Pieces};
use jiff::tz::{Offset, TimeZone};
use jiff::{SignedDuration, Timestamp};

use super::headers::contains_word;
use super::values::parse_number;

const MAX_DATE_BYTES: usize = 100;
const UNIX_EPOCH: DateTime = civil::datetime(1970, 1, 1, 0, 0, 0, 0);

/// Formats that fix the order of day and month. The fields of the input are separated by single spaces.
const DATE_FORMATS: [&str; 9] =
    ["%Y %m %d", "%d %b %Y", "%d %B %Y", "%b %d %Y", "%B %d %Y", "%Y %b %d", "%d%b%Y", "%d %b %y", "%b %d %y"];
const MONTH_FORMATS: [&str; 3] = ["%Y %m %d", "%b %Y %d", "%B %Y %d"];
const TIME_OF_DAY_FORMATS: [&str; 5] = ["%H:%M:%S%.f", "%H:%M", "%I:%M:%S%.f%p", "%I:%M%p", "%I%p"];
/// The formats of Oracle, Db2, SQL Server, file names, Exif and Japanese text, whose time of day is not a word of its own.
const DATETIME_FORMATS: [&str; 10] = [
    "%d-%b-%y %I.%M.%S%.f %p",
    "%d-%b-%Y %I.%M.%S%.f %p",
    "%Y-%m-%d %H.%M.%S%.f",
    "%Y-%m-%d-%H.%M.%S%.f",
    "%b %d %Y %I:%M:%S:%f%p",
    "%Y-%m-%d_%H-%M-%S",
    "%Y%m%d_%H%M%S",
    "%Y:%m:%d %H:%M:%S",
    "%Y年%m月%d日 %H時%M分",
    "%Y年%m月%d日 %H時%M分%S秒",
];
const IGNORED_WORDS: &str = "at of mon tue tues wed thu thur thurs fri sat sun monday tuesday wednesday thursday friday \
                             saturday sunday";

/// The zone abbreviations of RFC 2822, and others that have one meaning, with their offsets in hours.
const ZONE_ABBREVIATIONS: [(&str, i8); 10] = [
    ("z ut utc gmt wet", 0),
    ("cet west", 1),
    ("cest eet", 2),
    ("eest", 3),
    ("jst kst", 9),
    ("edt", -4),
    ("est cdt", -5),
    ("cst mdt", -6),
    ("mst pdt", -7),
    ("pst", -8),
];

/// Returns the time since the Unix epoch of `text` read day-first and month-first. The two differ only for an
/// ambiguous date. `default_zone` applies if `text` has neither an offset nor a zone.
pub(super) fn parse_date(
    text: &str,
    default_zone: &TimeZone,
    allow_two_digit_year: bool,
) -> [Option<SignedDuration>; 2] {
    if text.len() > MAX_DATE_BYTES || !text.bytes().any(|byte| byte.is_ascii_digit()) {
        return [None; 2];
    }
    if let Some(time) = parse_iso_date(text, default_zone) {
        return [Some(time); 2];
    }
    let parse_parts = |parts: DateParts| {
        let zone = parts.zone.as_ref().unwrap_or(default_zone);
        let dates = parse_calendar_date(&parts.date, allow_two_digit_year);
        dates.map(|date| to_unix_time(date?.to_datetime(parts.time), zone))
    };
    let times = DateParts::split(text).map(parse_parts).filter(|times| *times != [None; 2]);
    times.unwrap_or_else(|| [parse_rare_format(text).and_then(|datetime| to_unix_time(datetime, default_zone)); 2])
}

/// Parses one of `DATETIME_FORMATS`, or an ISO week or a quarter, which stands for its first day.
fn parse_rare_format(text: &str) -> Option<DateTime> {
    let parse_week = |text: &str| Date::strptime("%G-W%V-%u", text).ok();
    let parse_quarter = || {
        let (year, quarter) = text.split_once('Q')?;
        let year = year.trim_end_matches(['-', ' ']).parse().ok()?;
        Date::new(year, quarter.parse::<i8>().ok().filter(|quarter| (1..=4).contains(quarter))? * 3 - 2, 1).ok()
    };
    (DATETIME_FORMATS.iter().find_map(|format| DateTime::strptime(format, text).ok()))
        .or_else(|| Some(parse_week(text).or_else(|| parse_week(&format!("{text}-1"))).or_else(parse_quarter)?.into()))
        .filter(|datetime| (1900..2200).contains(&datetime.year()))
}

pub(super) fn is_date(text: &str) -> bool {
    parse_number(text).is_none() && parse_date(text, &TimeZone::UTC, true) != [None, None]
}

pub(super) fn is_time_of_day(text: &str) -> bool {
    text.contains(':') && parse_time_of_day(&text.replace(char::is_whitespace, "")).is_some()
}

/// Does not go through `Timestamp`, whose range ends before 9999-12-31.
pub(super) fn to_unix_time(datetime: DateTime, zone: &TimeZone) -> Option<SignedDuration> {
    let offset = match zone.to_fixed_offset() {
        Ok(offset) => offset,
        Err(_) => zone.to_offset(zone.to_timestamp(datetime).unwrap_or(Timestamp::MAX)),
    };
    datetime.duration_since(UNIX_EPOCH).checked_sub(SignedDuration::from_secs(offset.seconds().into()))
}

fn parse_iso_date(text: &str, default_zone: &TimeZone) -> Option<SignedDuration> {
    let pieces = Pieces::parse(text).ok()?;
    let datetime = pieces.date().to_datetime(pieces.time().unwrap_or_default());
    match pieces.to_numeric_offset() {
        Some(offset) => to_unix_time(datetime, &TimeZone::fixed(offset)),
        None => to_unix_time(datetime, pieces.to_time_zone().ok()?.as_ref().unwrap_or(default_zone)),
    }
}

struct DateParts {
    date: String,
    time: civil::Time,
    zone: Option<TimeZone>,
}

impl DateParts {
    /// Separates the time of day and the zone, which may precede the year, from the calendar date.
    fn split(text: &str) -> Option<Self> {
        // JavaScript appends the name of the zone in parentheses, and web server logs use brackets.
        let text = text.split(" (").next()?;
        let mut text = text.strip_prefix('[').and_then(|text| text.strip_suffix(']')).unwrap_or(text).to_owned();
        if let Some(colon) = text.find(':') {
            let hour_start = text[..colon].trim_end_matches(|character: char| character.is_ascii_digit()).len();
            if colon - hour_start == 4 {
                text.replace_range(colon..=colon, " ");
            } else if text[..hour_start].ends_with('T') {
                text.replace_range(hour_start - 1..hour_start, " ");
            }
        }
        let (mut date, mut clock, mut zone) = (Vec::new(), String::new(), None);
        for token in text.split(|character: char| character.is_whitespace() || character == ',') {
            let word = token.to_lowercase().replace('.', "");
            if token.is_empty() || contains_word(IGNORED_WORDS, &word) {
                continue;
            } else if clock.is_empty()
                && token.starts_with(|it: char| it.is_ascii_digit())
                && (token.contains(':') || word.ends_with("am") || word.ends_with("pm"))
            {
                let (time, offset) = token.split_at(token.find(['+', '-', 'Z']).unwrap_or(token.len()));
                clock = time.to_owned();
                zone = if offset.is_empty() { None } else { Some(parse_zone(offset)?) };
            } else if !clock.is_empty() && (word == "am" || word == "pm") {
                clock += &word;
            } else if !date.is_empty()
                && let Some(parsed) = parse_zone(token)
            {
                zone.get_or_insert(parsed);
            } else if clock.matches(':').count() == 2 && token.len() != 4 && token.bytes().all(|it| it.is_ascii_digit())
            {
                // The fraction of a second after a decimal comma.
                clock = format!("{clock}.{token}");
            } else {
                date.push(token);
            }
        }
        let time = if clock.is_empty() { civil::Time::midnight() } else { parse_time_of_day(&clock)? };
        Some(Self { date: date.join(" "), time, zone })
    }
}

fn parse_time_of_day(text: &str) -> Option<civil::Time> {
    TIME_OF_DAY_FORMATS.iter().find_map(|format| civil::Time::strptime(format, text).ok())
}

/// Parses an abbreviation, an offset such as `+01:00` or `GMT+1`, or an IANA zone name.
pub(super) fn parse_zone(text: &str) -> Option<TimeZone> {
    let word = text.to_lowercase();
    if let Some(&(_, hours)) = ZONE_ABBREVIATIONS.iter().find(|(list, _)| contains_word(list, &word)) {
        return Offset::from_hours(hours).ok().map(TimeZone::fixed);
    }
    let offset = word.trim_start_matches("gmt").trim_start_matches("utc");
    if let Some((sign, digits)) = offset.split_at_checked(1).filter(|(sign, _)| ["+", "-"].contains(sign)) {
        let padding = if digits.split(':').next()?.len() == 1 { "0" } else { "" };
        return DateTimeParser::new().parse_time_zone(format!("{sign}{padding}{digits}")).ok();
    }
    (text.contains('/') && text.starts_with(char::is_alphabetic)).then(|| TimeZone::get(text).ok())?
}

/// Returns the date in `text` read day-first and month-first.
fn parse_calendar_date(text: &str, allow_two_digit_year: bool) -> [Option<Date>; 2] {
    let fields: Vec<&str> = (text.split([' ', '/', '.', '-', '年', '月', '日']).filter(|field| !field.is_empty()))
        .map(|field| match field.find(char::is_alphabetic) {
            Some(end @ 1..) if contains_word("st nd rd th", &field[end..]) => &field[..end],
            _ if field.eq_ignore_ascii_case("sept") => "sep",
            _ => field,
        })
        .collect();
    let parse =
        |format: &str, text: &str| strtime::parse(format, text).ok()?.to_date().ok().filter(|date| date.year() >= 1000);
    let normalized = fields.join(" ");
    let is_numeric = fields.iter().all(|field| field.bytes().all(|byte| byte.is_ascii_digit()));
    // Numbers that are separated by spaces only are not a date.
    let has_separator = text.contains(['/', '-', '年']) || fields.len() == 3 && text.contains('.');
    match fields[..] {
        _ if is_numeric && !has_separator || text.starts_with('-') => [None; 2],
        [first, _, year] if is_numeric && first.len() <= 2 && year.len() == 4 => {
            ["%d %m %Y", "%m %d %Y"].map(|format| parse(format, &normalized))
        }
        [first, _, year] if is_numeric && first.len() <= 2 => ["%d %m %y", "%m %d %y"]
            .map(|format| parse(format, &normalized).filter(|_| allow_two_digit_year && year.len() == 2)),
        [first, second] if first.len() == 4 || second.len() == 4 => {
            [MONTH_FORMATS.iter().find_map(|format| parse(format, &format!("{normalized} 1"))); 2]
        }
        [only] if !only.starts_with(|character: char| character.is_ascii_digit()) => [None; 2],
        [_] | [_, _, _] => [DATE_FORMATS.iter().find_map(|format| parse(format, &normalized)); 2],
        _ => [None; 2],
    }
}
