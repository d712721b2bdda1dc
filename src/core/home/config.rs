//! Reads `openclaw.json`: JSON5 that people edit, with `$include` for splitting it up.

use std::path::Path;
use std::sync::Arc;

use serde_json::Value;

use crate::disk::Disk;
use crate::{Error, Result};

/// OpenClaw's own limit, which also ends a circle of includes.
const INCLUDE_DEPTH: usize = 10;

struct Parsed {
    value: Arc<Value>,
    has_includes: bool,
}

/// The config with its includes in place, or null if there is none.
pub fn load(disk: &mut Disk, file: &Path) -> Result<Arc<Value>> {
    load_at(disk, file, 0)
}

fn load_at(disk: &mut Disk, file: &Path, depth: usize) -> Result<Arc<Value>> {
    if depth > INCLUDE_DEPTH {
        return Err(Error::unreadable(file, "its $include lines nest too deeply, or form a circle"));
    }
    let parsed = disk.parsed(file, |bytes| {
        let text = String::from_utf8_lossy(&bytes);
        if nests_too_deeply(&text) {
            return Err(Error::unreadable(file, "it nests too deeply"));
        }
        let value = json5::from_str(&text).map_err(|error| Error::unreadable(file, error))?;
        Ok(Parsed { value: Arc::new(value), has_includes: text.contains("$include") })
    })?;
    match parsed {
        Some(parsed) if parsed.has_includes => {
            let mut value = Value::clone(&parsed.value);
            include(disk, &mut value, file, depth)?;
            Ok(Arc::new(value))
        }
        Some(parsed) => Ok(parsed.value.clone()),
        None => Ok(Arc::default()),
    }
}

/// The JSON5 parser recurses without a limit, and a stack overflow would end the host's process.
fn nests_too_deeply(text: &str) -> bool {
    let mut depth = 0_usize;
    text.bytes().any(|byte| {
        match byte {
            b'{' | b'[' => depth += 1,
            b'}' | b']' => depth = depth.saturating_sub(1),
            _ => {}
        }
        depth > 500
    })
}

fn include(disk: &mut Disk, value: &mut Value, file: &Path, depth: usize) -> Result<()> {
    let names = match value {
        Value::Array(items) => return items.iter_mut().try_for_each(|item| include(disk, item, file, depth)),
        Value::Object(fields) => {
            let names = fields.shift_remove("$include");
            fields.values_mut().try_for_each(|field| include(disk, field, file, depth))?;
            match names {
                Some(Value::Array(names)) => names,
                Some(name) => vec![name],
                None => return Ok(()),
            }
        }
        _ => return Ok(()),
    };
    let mut merged = Value::Null;
    for name in names.iter().filter_map(Value::as_str) {
        let path = file.parent().unwrap_or(file).join(name);
        merge(&mut merged, Value::clone(&*load_at(disk, &path, depth + 1)?));
    }
    if value.as_object().is_some_and(|siblings| !siblings.is_empty()) {
        merge(&mut merged, value.take());
    }
    *value = merged;
    Ok(())
}

fn merge(base: &mut Value, over: Value) {
    match (base, over) {
        (Value::Object(base), Value::Object(over)) => {
            for (name, value) in over {
                merge(base.entry(name).or_insert(Value::Null), value);
            }
        }
        (Value::Array(base), Value::Array(over)) => base.extend(over),
        (base, over) => *base = over,
    }
}
