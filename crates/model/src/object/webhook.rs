//! Admission webhooks, and the Services through which they are reached.

use serde::Deserialize;

use crate::{Key, Labels, List, Resource, Str, value::or_default};

pub type Service = Resource<ServiceSpec>;
/// A validating or a mutating one.
pub type WebhookConfiguration = Resource<WebhookList>;

#[derive(Clone, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(default)]
pub struct ServiceSpec {
    pub selector: Labels,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(default)]
pub struct WebhookList {
    pub webhooks: List<Webhook>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Webhook {
    pub name: Str,
    #[serde(deserialize_with = "or_default")]
    client_config: ClientConfig,
    #[serde(deserialize_with = "or_default")]
    namespace_selector: NamespaceSelector,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(default)]
struct ClientConfig {
    service: Option<ServiceName>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(default)]
struct ServiceName {
    namespace: Str,
    name: Str,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct NamespaceSelector {
    match_expressions: List<crate::Unread>,
}

impl Webhook {
    /// `None` if it is reached by URL.
    pub fn service(&self) -> Option<Key> {
        self.client_config.service.as_ref().map(|service| Key::new(&service.namespace, &service.name))
    }

    pub fn has_namespace_expressions(&self) -> bool {
        !self.namespace_selector.match_expressions.is_empty()
    }
}
