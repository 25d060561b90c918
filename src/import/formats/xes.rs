//! Reads an XES event log as the table that PM4Py converts it to: one row per event, with the attributes of its trace.

use super::xml;
use crate::Result;
use crate::import::columns::XES_ENDPOINTS;
use crate::import::error::ParseError;
use crate::import::input::Input;
use crate::import::table::RecordTable;

const TIMESTAMP_KEY: &str = "time:timestamp";

pub(in crate::import) fn collect_events(input: &Input) -> Result<RecordTable> {
    let has_timestamps = input.text.contains(TIMESTAMP_KEY);
    let mut table = RecordTable::default();
    let (mut event_fields, mut trace_fields, mut events) = (Vec::new(), Vec::new(), Vec::new());
    let mut trace_count = 0;
    xml::for_each_element(input, "log", |element, ancestors| {
        let get_field = |prefix| (format!("{prefix}{}", element.get("key")), element.get("value").to_owned());
        match (element.name.as_str(), ancestors.last().map_or("", |parent| parent.name.as_str())) {
            ("event", "trace") => {
                if !has_timestamps {
                    event_fields.push((TIMESTAMP_KEY.to_owned(), (events.len() + 1).to_string()));
                }
                events.push((element.line, std::mem::take(&mut event_fields)));
            }
            ("trace", "log") => {
                trace_count += 1;
                if !trace_fields.iter().any(|(name, _)| name == XES_ENDPOINTS[0]) {
                    trace_fields.push((XES_ENDPOINTS[0].to_owned(), format!("trace {trace_count}")));
                }
                for (line, fields) in events.drain(..) {
                    table.add_record(line, trace_fields.iter().chain(&fields));
                }
                trace_fields.clear();
            }
            (_, "event") => event_fields.push(get_field("")),
            (_, "trace") => trace_fields.push(get_field("case:")),
            _ => {}
        }
        Ok::<_, ParseError>(())
    })?;
    Ok(table)
}
