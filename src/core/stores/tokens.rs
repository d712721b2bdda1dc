//! A count of tokens, as acpx records and cron's run logs both write it.

use serde::Deserialize;

use crate::facts::Usage;

#[derive(Deserialize)]
pub struct Tokens {
    input_tokens: Option<f64>,
    output_tokens: Option<f64>,
}

impl Tokens {
    pub fn usage(&self) -> Option<Usage> {
        Usage::new(self.input_tokens, self.output_tokens, None)
    }
}
