use std::time::Duration;

use holdup_model::{Coverage, Header, Kind, Update, decode};
use serde::Deserialize;
use serde_json::value::RawValue;

use super::{
    Cluster, RequestError, Updates,
    list::{Position, url},
    send,
};
use crate::splitter::{Piece, Splitter};

#[derive(Deserialize)]
struct Notice<'a> {
    r#type: &'a str,
    #[serde(borrow)]
    object: &'a RawValue,
}

#[derive(Deserialize)]
struct Failure {
    code: u16,
}

impl Cluster {
    /// Sends changes until the server ends the watch, moving `position` along.
    pub(super) async fn watch(
        &self,
        kind: Kind,
        position: &mut Position,
        updates: &Updates,
    ) -> Result<(), RequestError> {
        // The server is asked to end it, so that silence beyond that proves the connection dead.
        let seconds = fastrand::u64(90..120);
        let lifetime = seconds.to_string();
        let parameters = [
            ("watch", "true"),
            ("allowWatchBookmarks", "true"),
            ("resourceVersion", &position.resource_version),
            ("timeoutSeconds", &lifetime),
        ];
        let mut response = self.get(&url(kind, position.api_version, &parameters)).await?;
        send(updates, vec![Update::Coverage(kind, Coverage::Complete)]).await;
        let mut splitter = Splitter::default();
        while let Some(chunk) = response.chunk(Duration::from_secs(seconds + 10)).await? {
            let mut batch = Vec::new();
            let outcome = splitter.feed(&chunk, |piece, _| {
                let Piece::Object(json) = piece else { return Err(RequestError::Malformed) };
                batch.extend(read_notice(kind, json, position)?);
                Ok(())
            });
            send(updates, batch).await;
            outcome?;
        }
        Ok(())
    }
}

fn read_notice(kind: Kind, json: &[u8], position: &mut Position) -> Result<Option<Update>, RequestError> {
    let notice: Notice = serde_json::from_slice(json).map_err(|_| RequestError::Malformed)?;
    let object = notice.object.get().as_bytes();
    let (version, update) = match notice.r#type {
        "ERROR" => {
            let failure = serde_json::from_slice::<Failure>(object);
            return Err(failure.map_or(RequestError::Malformed, |failure| RequestError::from_code(failure.code)));
        }
        "BOOKMARK" => (serde_json::from_slice::<Header>(object).unwrap_or_default().metadata.resource_version, None),
        change => {
            let decoded = decode(kind, object, "");
            let wrap = if change == "DELETED" { Update::Delete } else { Update::Put };
            (decoded.resource_version.clone(), Some(wrap(decoded)))
        }
    };
    if !version.is_empty() {
        position.resource_version = version;
    }
    Ok(update)
}
