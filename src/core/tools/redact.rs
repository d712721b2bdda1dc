//! Has the host mask the secrets in a reply. This comes before any cut, as half a secret is not recognised.

use super::call_site::Host;
use super::draft::Draft;
use crate::Result;

pub async fn secrets(draft: &mut Draft, host: &dyn Host) -> Result<()> {
    let texts = draft.strings();
    let changes = host.redact(texts.iter().map(|text| text.as_str()).collect()).await?;
    for (text, masked) in texts.into_iter().zip(changes) {
        if let Some(masked) = masked {
            *text = masked;
        }
    }
    Ok(())
}
