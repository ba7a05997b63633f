use std::collections::BTreeMap;

use holdup_model::{Labels, Selector};
use proptest::{collection, prelude::*, sample::select};
use serde_json::json;

/// Few enough that labels and selectors often meet. Some look like the syntax around them.
const KEYS: [&str; 4] = ["app", "in", "notin", "example.com/a_b"];
const VALUES: [&str; 4] = ["web", "in", "1.2-x", ""];

pub type Pairs = BTreeMap<&'static str, &'static str>;

/// A selector as the API states it.
#[derive(Clone, Debug)]
pub struct Stated {
    equal: Pairs,
    expressions: Vec<(&'static str, &'static str, Vec<&'static str>)>,
}

impl Stated {
    pub fn parsed(&self) -> Selector {
        let expression = |(key, operator, values): &_| json!({"key": key, "operator": operator, "values": values});
        let expressions: Vec<_> = self.expressions.iter().map(expression).collect();
        serde_json::from_value(json!({"matchLabels": self.equal, "matchExpressions": expressions})).unwrap()
    }

    pub fn naively_matches(&self, labels: &Pairs) -> bool {
        self.equal.iter().all(|(key, value)| labels.get(key) == Some(value))
            && self.expressions.iter().all(|(key, operator, values)| match (*operator, labels.get(key)) {
                ("In", Some(value)) => values.contains(value),
                ("NotIn", Some(value)) => !values.contains(value),
                ("Exists", Some(_)) | ("NotIn" | "DoesNotExist", None) => true,
                _ => false,
            })
    }
}

pub fn pairs(most: usize) -> impl Strategy<Value = Pairs> {
    collection::btree_map(select(&KEYS[..]), select(&VALUES[..]), 0..=most)
}

pub fn stated() -> impl Strategy<Value = Stated> {
    let expression = prop_oneof![
        (select(&KEYS[..]), select(&["In", "NotIn"][..]), collection::vec(select(&VALUES[..]), 1..4)),
        (select(&KEYS[..]), select(&["Exists", "DoesNotExist"][..]), Just(Vec::new())),
    ];
    (pairs(1), collection::vec(expression, 0..3)).prop_map(|(equal, expressions)| Stated { equal, expressions })
}

proptest! {
    #![proptest_config(crate::seeded(2000))]

    #[test]
    fn matching_agrees_with_the_definition(stated in stated(), pairs in pairs(4)) {
        let labels: Labels = serde_json::from_value(json!(pairs)).unwrap();
        prop_assert_eq!(stated.parsed().matches(&labels), stated.naively_matches(&pairs));
    }

    #[test]
    fn what_is_displayed_parses_to_the_same(stated in stated()) {
        let selector = stated.parsed();
        prop_assert_eq!(selector.to_string().parse(), Ok(selector));
    }
}

#[test]
fn broken_syntax_is_an_error() {
    for text in ["=web", "app in (a", "app in a", "!app=web", "app=a b", "app,,tier", "size>big"] {
        assert!(text.parse::<Selector>().is_err(), "{text:?}");
    }
}
