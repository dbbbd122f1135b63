//! The one seam through which a frontend takes over an encoder's synchronisation.

use std::any::Any;

use crate::Result;
use crate::hal::{Access, State, Subresources};
use crate::resource::Resource;
use crate::track::{ImplicitReads, ResourceAccess, Tracker};

/// Places barriers on an encoder's behalf, and so decides which resources its commands may use.
///
/// An encoder that has one is only lent out: it cannot be submitted until its owner takes this back. The parts of a
/// split pass call the methods that take `&self` from several threads.
pub(crate) trait ExternalSync: Any + Send + Sync {
    /// The fast path of [`check`](Self::check), for a buffer or for `range` of a texture. It may say no when in doubt.
    fn covers(&self, resource: &Resource, range: Option<&Subresources>, mask: Access, state: State) -> bool;

    /// Whether it answers for an access, which the encoder then records with no check of its own. Any other it refuses,
    /// or leaves to the encoder's usual rules.
    fn check(&self, resource: &Resource, access: &ResourceAccess) -> Result<bool>;

    /// Whether draws may read any buffer, and any texture that is only ever sampled, without asking.
    fn allows_static_reads(&self) -> bool;

    /// Takes in a command that is about to be recorded, and says whether its barrier is already in place. If not, it
    /// has told `tracker` what that needs to find one.
    fn synchronize(&mut self, tracker: &mut Tracker, accesses: &[ResourceAccess], implicit: ImplicitReads) -> bool;
}
