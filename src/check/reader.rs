//! The checks' way to AWS, which turns a failure into "not checked".

use std::collections::BTreeSet;

use crate::catalog::Kind;
use crate::lookup::{Inventory, Need, Reread, Source};

/// Passes reads on while AWS answers, and denies them from the first failure on.
pub struct Reader<'a> {
    /// Or why there is none.
    source: Result<&'a mut dyn Source, String>,
    parameters: bool,
    failure: Option<anyhow::Error>,
    confirmed: BTreeSet<Need>,
}

impl<'a> Reader<'a> {
    pub fn new(source: &'a mut dyn Source) -> Self {
        Self {
            source: Ok(source),
            ..Self::offline("")
        }
    }

    /// `reason` completes "Not checked: ".
    pub fn offline(reason: impl Into<String>) -> Self {
        Self {
            source: Err(reason.into()),
            parameters: true,
            failure: None,
            confirmed: BTreeSet::new(),
        }
    }

    /// For templates that nobody has reviewed yet: a finding could quote a parameter's value.
    pub fn without_parameters(mut self) -> Self {
        self.parameters = false;
        self
    }

    /// Why AWS stopped answering, if it did.
    pub fn failure(self) -> Option<anyhow::Error> {
        self.failure
    }

    /// Makes a read. Once one has failed, this and all later ones are entered as denied.
    fn pass(
        &mut self,
        needs: BTreeSet<Need>,
        inventory: &mut Inventory,
        read: impl FnOnce(&mut dyn Source, &BTreeSet<Need>, &mut Inventory) -> anyhow::Result<Reread>,
    ) -> Reread {
        if needs.is_empty() {
            return Reread::Same;
        }
        let reason = match &mut self.source {
            Ok(source) => match read(*source, &needs, inventory) {
                Ok(reread) => return reread,
                Err(error) => {
                    self.failure = Some(error);
                    "what needs AWS, which did not answer".to_owned()
                }
            },
            Err(reason) => reason.clone(),
        };
        needs.iter().for_each(|need| inventory.deny(need, &reason));
        self.source = Err(reason);
        Reread::Differs
    }
}

impl Source for Reader<'_> {
    fn read(&mut self, needs: &BTreeSet<Need>, inventory: &mut Inventory) -> anyhow::Result<()> {
        let (allowed, refused): (BTreeSet<Need>, _) = needs
            .iter()
            .cloned()
            .partition(|need| self.parameters || need.kind != Kind::Parameter);
        for need in &refused {
            inventory.deny(
                need,
                "files that use `parameter`, which is never resolved for a pull request",
            );
        }
        self.pass(allowed, inventory, |source, needs, inventory| {
            source.read(needs, inventory).map(|()| Reread::Differs)
        });
        Ok(())
    }

    /// Two plans and the rules all ask for this, so a read that two answers agree on is not made again.
    fn read_again(
        &mut self,
        needs: &BTreeSet<Need>,
        inventory: &mut Inventory,
    ) -> anyhow::Result<Reread> {
        let fresh: BTreeSet<Need> = needs.difference(&self.confirmed).cloned().collect();
        let reread = self.pass(fresh.clone(), inventory, |source, needs, inventory| {
            source.read_again(needs, inventory)
        });
        if reread == Reread::Same {
            self.confirmed.extend(fresh);
        }
        Ok(reread)
    }
}
