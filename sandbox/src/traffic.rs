//! What every call passes through: the log, the added latency and the hooks.

use std::sync::Arc;
use std::time::Duration;

use crate::Sandbox;
use crate::calls::{Call, Calls};
use crate::faults::{Fault, Phase};
use crate::support::Shared;

type Hook = Arc<dyn Fn(&Call, Phase) -> Option<Fault> + Send + Sync>;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct HookId(u64);

#[derive(Default)]
struct State {
    serial: u64,
    log: Vec<Call>,
    latency: Duration,
    hooks: Vec<(HookId, Hook)>,
}

#[derive(Default)]
pub struct Traffic(Shared<State>);

impl Traffic {
    pub fn begin(&self, call: &mut Call) {
        let mut state = self.0.lock();
        state.serial += 1;
        call.serial = state.serial;
        state.log.push(call.clone());
        let latency = state.latency;
        drop(state);
        std::thread::sleep(latency);
    }

    pub fn update(&self, call: &Call) {
        let log = &mut self.0.lock().log;
        if let Ok(index) = log.binary_search_by_key(&call.serial, |logged| logged.serial) {
            log[index] = call.clone();
        }
    }

    pub fn consult(&self, call: &Call, phase: Phase) -> Option<Fault> {
        let hooks = self.0.lock().hooks.clone();
        hooks.iter().find_map(|(_, hook)| hook(call, phase))
    }
}

impl Sandbox {
    /// Every call since the start or the last reset, those still running too.
    pub fn calls(&self) -> Calls {
        Calls(self.traffic.0.lock().log.clone())
    }

    /// Empties the log, and gives what it held.
    pub fn reset_calls(&self) -> Calls {
        Calls(std::mem::take(&mut self.traffic.0.lock().log))
    }

    /// Adds a delay to every HTTP request.
    pub fn set_latency(&self, latency: Duration) {
        self.traffic.0.lock().latency = latency;
    }

    /// Shows each call to `hook` before it takes effect, and again afterwards. The hook holds no lock, so
    /// it may block and may change the sandbox. Hooks are asked oldest first, until one gives a fault.
    pub fn hook(
        &self,
        hook: impl Fn(&Call, Phase) -> Option<Fault> + Send + Sync + 'static,
    ) -> HookId {
        let mut state = self.traffic.0.lock();
        state.serial += 1;
        let id = HookId(state.serial);
        state.hooks.push((id, Arc::new(hook)));
        id
    }

    pub fn remove_hook(&self, id: HookId) {
        self.traffic
            .0
            .lock()
            .hooks
            .retain(|(other, _)| *other != id);
    }

    /// Ends every fault that a hook or one of its shorthands set up.
    pub fn clear_hooks(&self) {
        self.traffic.0.lock().hooks.clear();
    }
}
