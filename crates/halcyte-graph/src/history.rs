//! What becomes of histories between runs.

use crate::compiled::Compiled;
use crate::declared::Physical;
use crate::plan::Origin;
use crate::{Graph, GraphResource, History, Result};

impl<T> Graph<T> {
    /// Zeroes both halves of a history, so that the next run finds it as the first did. Call it at a camera cut.
    ///
    /// It submits the clearing, behind the runs so far. Nothing is compiled or created again.
    ///
    /// # Errors
    ///
    /// [`Error::WrongGraph`](crate::Error::WrongGraph) for another graph's history, and
    /// [`Error::Device`](crate::Error::Device) if the submit fails.
    #[doc(alias("camera_cut", "invalidate_history", "clear_history"))]
    pub fn reset_history<R: GraphResource>(&mut self, history: History<R>) -> Result<()> {
        let id = history.current.target().id;
        let resource = self.declared.resource(id)?;
        let Origin::History { previous } = resource.origin else {
            return Err(resource.invalid("it is not the current half of a history"));
        };
        let half = |index: u32| self.histories.get(index as usize)?.as_ref();
        let mut halves = [id.index, previous].into_iter().filter_map(half).peekable();
        if halves.peek().is_some() {
            let mut encoder = self.device().encoder()?;
            halves.try_for_each(|(_, physical)| match physical {
                Physical::Buffer(buffer) => encoder.clear(buffer.span().typed::<u8>()?),
                Physical::Texture(texture) => encoder.clear_texture(texture),
            })?;
            self.last_point = Some(encoder.submit()?);
        }
        Ok(())
    }

    pub(crate) fn swap_histories(&mut self) {
        let Some(Compiled { bindings, .. }) = &mut self.compiled else { return };
        // This run wrote nothing to these, so whichever run next uses one must find zeros.
        bindings.idle_histories.iter().for_each(|&half| self.histories[half as usize] = None);
        let mut rebound = true;
        for index in 0..bindings.written_histories.len() {
            let [current, previous] = bindings.written_histories[index];
            self.histories.swap(current as usize, previous as usize);
            for half in [current, previous] {
                let physical = self.histories[half as usize].as_ref().map(|(_, physical)| physical.clone());
                rebound &= physical.is_some_and(|physical| bindings.rebind(half, physical).is_ok());
            }
        }
        if !rebound {
            // The run itself succeeded. The next one compiles again, and reports the fault if it lasts.
            self.change();
        }
    }
}
