use holdup_model::Quantity;
use proptest::{prelude::*, sample::select};

/// Each suffix as a fraction.
const SUFFIXES: [(&str, u128, u128); 19] = [
    ("n", 1, 1_000_000_000),
    ("u", 1, 1_000_000),
    ("m", 1, 1000),
    ("", 1, 1),
    ("k", 1000, 1),
    ("M", 1_000_000, 1),
    ("G", 1_000_000_000, 1),
    ("T", 1_000_000_000_000, 1),
    ("P", 1_000_000_000_000_000, 1),
    ("E", 1_000_000_000_000_000_000, 1),
    ("Ki", 1 << 10, 1),
    ("Mi", 1 << 20, 1),
    ("Gi", 1 << 30, 1),
    ("Ti", 1 << 40, 1),
    ("Pi", 1 << 50, 1),
    ("Ei", 1 << 60, 1),
    ("e3", 1000, 1),
    ("E+2", 100, 1),
    ("e-4", 1, 10_000),
];

fn quantity(text: &str) -> Quantity {
    text.parse().unwrap()
}

proptest! {
    #![proptest_config(crate::seeded(4000))]

    #[test]
    fn parsing_agrees_with_fractions(
        sign in select(&["", "+", "-"][..]),
        whole in "[0-9]{1,7}",
        fraction in "[0-9]{0,9}",
        (suffix, over, under) in select(&SUFFIXES[..]),
    ) {
        let point = if fraction.is_empty() { "" } else { "." };
        let parsed = quantity(&format!("{sign}{whole}{point}{fraction}{suffix}"));
        let numerator = format!("{whole}{fraction}").parse::<u128>().unwrap() * over;
        let denominator = under * 10u128.pow(fraction.len() as u32);
        let rounded = |steps: u128| {
            let size = i64::try_from((numerator * steps).div_ceil(denominator)).unwrap_or(i64::MAX);
            if sign == "-" { -size } else { size }
        };
        prop_assert_eq!((parsed.units(), parsed.millis()), (rounded(1), rounded(1000)));
    }

    #[test]
    fn sums_and_order_are_exact(a in -1i64 << 60..1 << 60, b in -1i64 << 60..1 << 60) {
        let nanos = |count: i64| quantity(&format!("{count}n"));
        prop_assert_eq!(nanos(a).plus(nanos(b)), nanos(a + b));
        prop_assert_eq!(nanos(a).cmp(&nanos(b)), a.cmp(&b));
        prop_assert!(nanos(a) < nanos(a + 1));
    }

    #[test]
    fn a_stray_character_is_an_error(text in "[0-9.+-]{0,4}[a-zA-Z]{0,2}[xK_é,][0-9]{0,2}") {
        prop_assert!(text.parse::<Quantity>().is_err());
    }
}

#[test]
fn the_edges_round_away_from_zero_and_are_capped() {
    assert_eq!(quantity("0.1n"), quantity("1n"));
    assert_eq!(quantity("1e-2000000000"), quantity("1n"));
    assert_eq!((quantity("0.0001").millis(), quantity("-1001m").units()), (1, -2));
    assert_eq!((quantity(".5").millis(), quantity("5.").units()), (500, 5));
    assert_eq!(quantity("9007199254740993").units(), 9_007_199_254_740_993);
    assert_eq!((quantity("8Ei").units(), quantity("1e2000000000").units()), (i64::MAX, i64::MAX));
}

#[test]
fn near_misses_are_errors() {
    for text in ["", "1K", "Mi", "1mi", "1KiB", "1 Gi", "1e", "1e1.5", "1.2.3", "--1", "0x10", "NaN", "1Ki3"] {
        assert!(text.parse::<Quantity>().is_err(), "{text:?}");
    }
}
