//! Puts each root cause before what follows from it.

use std::collections::{BTreeMap, BTreeSet};

use holdup_api::Finding;

pub struct Tree<'a> {
    pub root: &'a Finding,
    /// Nearest first. A finding with several roots is under the first.
    pub effects: Vec<&'a Finding>,
}

/// The findings are worst first, so a root takes the place of the worst finding that it leads to.
pub fn trees(findings: &[Finding]) -> Vec<Tree<'_>> {
    let by_id: BTreeMap<_, _> = findings.iter().map(|finding| (&finding.id, finding)).collect();
    let (mut trees, mut places, mut placed) = (Vec::<Tree>::new(), BTreeMap::new(), BTreeSet::new());
    for finding in findings {
        let up = |finding: &&Finding| finding.caused_by.iter().find_map(|id| by_id.get(id).copied());
        let mut chain: Vec<_> = std::iter::successors(Some(finding), up).take(10).collect();
        let Some(root) = chain.pop() else { continue };
        let place = *places.entry(&root.id).or_insert_with(|| {
            trees.push(Tree { root, effects: Vec::new() });
            trees.len() - 1
        });
        trees[place].effects.extend(chain.into_iter().rev().filter(|effect| placed.insert(&effect.id)));
    }
    trees
}
