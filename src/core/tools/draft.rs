//! A reply on its way to a model: JSON, so that every field is redacted and measured alike, whatever it holds.

use serde_json::{Map, Value};

use crate::report::{Reply, Report};
use crate::{Error, Result};

pub type Fields = Map<String, Value>;

pub struct Draft {
    /// A group's own fields. Its `sessions` is empty until the reply is written.
    pub group: Option<Fields>,
    pub entries: Vec<DraftReport>,
}

pub struct DraftReport {
    pub fields: Fields,
    /// See `Report::news_id`.
    pub news_id: Option<String>,
    /// The target to page by.
    pub lasting_name: String,
}

impl Draft {
    pub fn new(reply: &Reply) -> Result<Self> {
        let Ok(Value::Object(mut top)) = serde_json::to_value(reply) else {
            return Err(Error::Internal("a report is no JSON object".into()));
        };
        let (reports, group) = match top.get_mut("sessions").and_then(Value::as_array_mut) {
            Some(sessions) => (std::mem::take(sessions), Some(top)),
            None => (vec![Value::Object(top)], None),
        };
        let entry = |(json, report): (Value, &Report)| {
            let mut fields = if let Value::Object(fields) = json { fields } else { Fields::new() };
            // `result` holds the same, in a form that can be paged.
            fields.shift_remove("structured");
            let lasting_name = report.about().map_or_default(|about| about.lasting_name.clone());
            DraftReport { fields, news_id: report.news_id(), lasting_name }
        };
        Ok(Self { group, entries: reports.into_iter().zip(reply.reports()).map(entry).collect() })
    }

    /// The fields that speak for the whole reply.
    pub fn top(&mut self) -> &mut Fields {
        self.group.as_mut().unwrap_or_else(|| &mut self.entries[0].fields)
    }

    pub fn strings(&mut self) -> Vec<&mut String> {
        fn gather<'a>(value: &'a mut Value, strings: &mut Vec<&'a mut String>) {
            match value {
                Value::String(text) => strings.push(text),
                Value::Array(items) => items.iter_mut().for_each(|item| gather(item, strings)),
                Value::Object(fields) => fields.values_mut().for_each(|field| gather(field, strings)),
                _ => {}
            }
        }
        let mut strings = Vec::new();
        let all = self.group.iter_mut().chain(self.entries.iter_mut().map(|entry| &mut entry.fields));
        all.flat_map(Fields::values_mut).for_each(|value| gather(value, &mut strings));
        strings
    }
}

pub fn text<'a>(fields: &'a Fields, name: &str) -> Option<&'a str> {
    fields.get(name)?.as_str()
}

/// Adds a sentence to the hint.
pub fn advise(fields: &mut Fields, advice: &str) {
    let hint = text(fields, "hint").map_or_else(|| advice.into(), |hint| format!("{hint} {advice}"));
    fields.insert("hint".into(), hint.into());
}
