//! JSON Schemas in the plain form that every provider and MCP client takes.

use schemars::JsonSchema;
use schemars::generate::SchemaSettings;
use serde_json::{Map, Value, json};

use crate::report::{Group, Report};

/// A flat schema with no unions or formats, which some providers refuse.
pub fn flat<T: JsonSchema>() -> Map<String, Value> {
    let generator = SchemaSettings::draft07().with(|settings| settings.inline_subschemas = true).into_generator();
    let Value::Object(mut schema) = generator.into_root_schema_for::<T>().to_value() else { return Map::new() };
    schema.retain(|name, _| ["type", "properties", "additionalProperties"].contains(&&**name));
    let properties = schema.get_mut("properties").and_then(Value::as_object_mut).into_iter().flat_map(Map::values_mut);
    for property in properties.filter_map(Value::as_object_mut) {
        property.shift_remove("format");
        if let Some(kind) = property.get_mut("type").filter(|kind| kind.is_array()) {
            *kind = kind[0].take();
        }
    }
    schema
}

/// That of a reply. It is one flat object, as MCP wants: the fields of every report and of a group.
pub fn output_schema() -> Map<String, Value> {
    let settings = SchemaSettings::draft07().for_serialize().with(|settings| settings.inline_subschemas = true);
    let mut generator = settings.into_generator();
    let (report, group) =
        (generator.root_schema_for::<Report>().to_value(), generator.root_schema_for::<Group>().to_value());
    let fields_of = |schema: &Value| schema["properties"].as_object().cloned().unwrap_or_default();
    let mut fields: Map<_, _> = report["oneOf"].as_array().into_iter().flatten().flat_map(fields_of).collect();
    let statuses =
        report["oneOf"].as_array().into_iter().flatten().map(|one| one["properties"]["status"]["const"].clone());
    fields.insert("status".into(), json!({ "type": "string", "enum": statuses.collect::<Vec<_>>() }));
    fields.shift_remove("structured");
    let object = |fields: &Map<_, _>| json!({ "type": "object", "properties": fields, "required": ["status"] });
    let sessions = json!({ "type": "array", "items": object(&fields) });
    fields.extend([("sessions".into(), sessions), ("pending".into(), group["properties"]["pending"].clone())]);
    let mut schema = object(&fields);
    keep_standard_keywords(&mut schema);
    if let Value::Object(schema) = schema { schema } else { Map::new() }
}

/// A strict validator refuses a format or a keyword that it does not know.
fn keep_standard_keywords(schema: &mut Value) {
    match schema {
        Value::Object(keywords) => {
            keywords.retain(|name, _| !matches!(&**name, "format" | "tsType") && !name.starts_with("x-"));
            keywords.values_mut().for_each(keep_standard_keywords);
        }
        Value::Array(items) => items.iter_mut().for_each(keep_standard_keywords),
        _ => {}
    }
}
