//! The order of builds and uses, which is known only at a submit. A top level is built after its bottom levels, and is
//! of no use once one of those has been built again.

use std::collections::HashMap;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use super::{BlasInner, TlasInner};
use crate::{Result, lock};

/// What a command does to a structure, which the encoder holds by this.
pub(crate) enum Action {
    BuildBottom(Arc<BlasInner>),
    /// Once it is submitted, it has the bottom levels of the build before, which earlier commands may still use.
    BuildTop(Arc<TlasInner>, Vec<Arc<BlasInner>>),
    Trace(Arc<TlasInner>),
}

/// What a top level holds, as of its last build that was submitted.
#[derive(Default)]
pub(super) struct Contents {
    /// A number up to which no build has changed one of its bottom levels, or 0 if it has not been built.
    current: u64,
    bottoms: Vec<Arc<BlasInner>>,
}

/// Numbers a queue's builds.
#[derive(Default)]
pub(crate) struct Builds {
    count: u64,
    last_bottom: u64,
}

impl Builds {
    /// Checks the actions of a submission, and changes nothing.
    pub fn check<'a>(&self, actions: impl Iterator<Item = &'a Action>) -> Result<()> {
        // By the index of a structure, its last build in this submission.
        let mut builds = HashMap::<u32, (u64, &[Arc<BlasInner>])>::new();
        let mut last_bottom = self.last_bottom;
        for (action, number) in actions.zip(self.count + 1..) {
            let built =
                |blas: &BlasInner| builds.get(&blas.head.index).map_or(blas.built.load(Relaxed), |build| build.0);
            match action {
                Action::BuildBottom(blas) => {
                    builds.insert(blas.head.index, (number, &[]));
                    last_bottom = number;
                }
                Action::BuildTop(tlas, bottoms) => {
                    if let Some(blas) = bottoms.iter().find(|blas| built(blas) == 0) {
                        bail!(State, "{} is built of {}, which has not been built", tlas.head, blas.head);
                    }
                    builds.insert(tlas.head.index, (number, bottoms));
                }
                Action::Trace(tlas) => {
                    let contents = lock(&tlas.contents);
                    let submitted = (contents.current, &contents.bottoms[..]);
                    let (current, bottoms) = builds.get(&tlas.head.index).copied().unwrap_or(submitted);
                    ensure!(current > 0, State, "{} is used, and has not been built", tlas.head);
                    if current < last_bottom
                        && let Some(blas) = bottoms.iter().find(|blas| built(blas) > current)
                    {
                        bail!(State, "{} is used, and has not been built since its {} was", tlas.head, blas.head);
                    }
                }
            }
        }
        Ok(())
    }

    /// Takes in an action that has passed the check, and is being submitted.
    pub fn commit(&mut self, action: &mut Action) {
        self.count += 1;
        match action {
            Action::BuildBottom(blas) => {
                blas.built.store(self.count, Relaxed);
                self.last_bottom = self.count;
            }
            Action::BuildTop(tlas, bottoms) => {
                let mut contents = lock(&tlas.contents);
                contents.current = self.count;
                std::mem::swap(&mut contents.bottoms, bottoms);
            }
            Action::Trace(tlas) => lock(&tlas.contents).current = self.count,
        }
    }
}
