//! Answers that lag behind the truth, as those of an eventually consistent service may.

use super::record::Record;
use super::resource::Resource;
use super::store::Store;

impl Resource {
    /// Leaves it out of the next `calls` answers to `action`, although it exists.
    pub fn omit_from(&self, action: &str, calls: usize) {
        self.misreport(action, calls, |record| record.deleted = true);
    }

    /// Shows it under an id that it had before, in the next `calls` answers to `action`.
    pub fn show_as(&self, earlier_id: &str, action: &str, calls: usize) {
        self.misreport(action, calls, |record| record.id = earlier_id.to_owned());
    }

    /// Queues answers from a copy of the region as it is now, in which this resource is changed.
    fn misreport(&self, action: &str, calls: usize, change: impl FnOnce(&mut Record)) {
        self.region.with(|store| {
            let mut copy = store.clone();
            copy.stale.clear();
            change(
                copy.records
                    .get_mut(&self.key)
                    .expect("records are never removed"),
            );
            store
                .stale
                .extend(std::iter::repeat_n((action.to_owned(), copy), calls));
        });
    }
}

impl Store {
    /// The stale copy that this call is to be answered from, if one is queued.
    pub(super) fn take_stale(&mut self, action: &str) -> Option<Store> {
        let row = self.stale.iter().position(|(queued, _)| queued == action)?;
        Some(self.stale.remove(row).1)
    }
}
