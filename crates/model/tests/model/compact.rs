//! The compact forms, against the plain ones that they stand for.

use std::{collections::BTreeMap, sync::Arc};

use holdup_model::{Key, Meta, Namespace, Table, Uid};
use proptest::{collection::vec, prelude::*};

proptest! {
    #![proptest_config(crate::seeded(40))]

    #[test]
    fn a_uid_prints_as_it_was_read(
        text in "([0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}|[0a]{8}(-0000){3}-0{12}|[0-9a-fA-F-]{36}|.{0,5})"
    ) {
        prop_assert_eq!(Uid::from(text.as_str()).to_string(), text.clone());
        prop_assert_eq!(Uid::from(text.as_str()).is_empty(), text.is_empty());
        prop_assert_eq!(size_of::<Uid>(), 16);
    }

    #[test]
    fn a_table_is_a_sorted_map_at_any_size(steps in vec((0..3_u8, 0..120_u8, prop::bool::weighted(0.8)), 0..600)) {
        let (mut table, mut plain) = (Table::default(), BTreeMap::new());
        for (generation, (namespace, name, is_put)) in (0..).zip(steps) {
            let key = Key::new(&namespace.to_string().into(), &name.to_string().into());
            let item = Arc::new(Namespace { meta: Meta { key: key.clone(), generation, ..Meta::default() }, ..Namespace::default() });
            prop_assert_eq!(table.get(&key), plain.get(&key));
            match is_put {
                true => prop_assert_eq!(table.insert(item.clone()), plain.insert(key, item)),
                false => prop_assert_eq!(table.remove(&key), plain.remove(&key)),
            }
        }
        prop_assert!(table.len() == plain.len() && table.iter().eq(plain.values()));
        prop_assert!(table.in_namespace(&"1".into()).eq(plain.values().filter(|it| it.meta.key.namespace == "1")));
    }
}
