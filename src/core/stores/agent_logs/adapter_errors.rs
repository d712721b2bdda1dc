//! The errors that ACP adapters print as text, and then end the turn as if it had gone well.

/// How Codex's errors begin. It passes the body of an HTTP 400 on as it is.
const CODEX_ERRORS: [&str; 11] = [
    "unexpected status ",
    "stream disconnected before completion",
    "exceeded retry limit",
    "Connection failed: ",
    "Codex ran out of room in the model",
    "Selected model is at capacity",
    "Quota exceeded. Check your plan",
    "We're currently experiencing high demand",
    "We\u{2019}re currently experiencing high demand",
    "{\"type\":\"error\"",
    "{\"error\":",
];

/// The error that ends `text`, the last text of a turn with its white space intact. It may be glued to what the
/// model was saying.
pub fn adapter_error(text: &str) -> Option<String> {
    codex_error(text).or_else(|| claude_refusal(text)).map(|error| error.trim().to_owned())
}

/// codex-acp puts an empty line after an error, which a model's own answer does not end with.
fn codex_error(text: &str) -> Option<&str> {
    let Some(text) = text.strip_suffix("\n\n") else {
        let is_nothing_else = text.starts_with(CODEX_ERRORS[0]) && !text.trim_end().contains('\n');
        return (is_nothing_else && text.contains(", url: http")).then_some(text);
    };
    let paragraph = text.rsplit("\n\n").next()?;
    let is_pretty_body = paragraph.starts_with("{\n  \"error\": {") && paragraph.trim_end().ends_with('}');
    let line = paragraph.trim_end().rsplit('\n').next()?;
    let start = CODEX_ERRORS.iter().filter_map(|form| unquoted(line, form)).min();
    start.map(|start| &line[start..]).or(is_pretty_body.then_some(paragraph))
}

/// claude-agent-acp raises every error but this one, which names the usage policy and ends in a link or an id.
fn claude_refusal(text: &str) -> Option<&str> {
    let error = &text[unquoted(text, "API Error: ")?..];
    let last_line = error.trim_end().rsplit('\n').next()?;
    let ends_it = ["API Error: ", "Learn more: ", "Message ID: ", "Request ID: "]
        .iter()
        .any(|start| last_line.starts_with(start));
    (ends_it && error.contains("anthropic.com/legal/aup")).then_some(error)
}

/// Where `form` starts the text or is glued to a word. A model that quotes it sets it apart.
fn unquoted(text: &str, form: &str) -> Option<usize> {
    let sets_apart = |letter: char| letter.is_whitespace() || "`\"'“‘([>*".contains(letter);
    text.match_indices(form).map(|(at, _)| at).find(|at| !text[..*at].ends_with(sets_apart))
}

#[cfg(test)]
mod tests {
    use super::adapter_error;

    const BAD_KEY: &str = "unexpected status 401 Unauthorized: Incorrect API key, url: http://127.0.0.1/v1/responses";
    const REFUSAL: &str = "API Error: Opus can't help with this.\n\nLearn more: https://www.anthropic.com/legal/aup";

    #[test]
    fn an_ending_in_an_adapters_form_is_an_error() {
        let (busy, body) =
            ("We’re currently experiencing high demand.", r#"{"type":"error","error":{"message":"No."}}"#);
        for (text, error) in [
            (format!("{BAD_KEY}\n\n"), BAD_KEY),
            (BAD_KEY.into(), BAD_KEY),
            (format!("Now the report:{BAD_KEY}\n\n"), BAD_KEY),
            (format!("Now the report:\n{busy}\n\n"), busy),
            (format!("{body}\n\n"), body),
            (REFUSAL.into(), REFUSAL),
            (format!("I was about to{REFUSAL}"), REFUSAL),
        ] {
            assert_eq!(adapter_error(&text).as_deref(), Some(error), "{text:?}");
        }
    }

    #[test]
    fn an_answer_that_quotes_one_is_not() {
        for text in [
            format!("Fixed. It used to print:\n\n{BAD_KEY}"),
            format!("It printed `{BAD_KEY}`\n\n"),
            format!("{BAD_KEY}\n\nThat is the error, and I have fixed it.\n\n"),
            format!("The log ends in:\n\n{REFUSAL}"),
            format!("{REFUSAL}\n\nThat is what the user saw."),
            "API Error: 401 means that the key is wrong.".into(),
            r#"{"error":null}"#.into(),
        ] {
            assert_eq!(adapter_error(&text), None, "{text:?}");
        }
    }
}
