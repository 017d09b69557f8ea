//! Random work by people and Terraform, with faults at every outside call. The seed fixes what is done;
//! how it interleaves with the server's runs is left to the machine.
//!
//! `ARNSYNC_SIMULATION=SEED:STEPS` runs another or a longer one.

mod invariants;
mod model;
mod steps;

use arnsync_sandbox::Call;

use model::Simulation;

/// After this many steps the faults stop, and everything is checked.
const ROUND: usize = 250;

#[test]
fn every_environment_converges_and_nothing_is_lost() {
    let chosen = std::env::var("ARNSYNC_SIMULATION").unwrap_or("1:250".into());
    let (seed, steps) = chosen.split_once(':').unwrap();
    let steps: usize = steps.parse().unwrap();
    let mut simulation = Simulation::start(seed.parse().unwrap());

    let mut calls = 0;
    let mut faults = 0;
    for done in (0..steps).step_by(ROUND) {
        let goal = steps.min(done + ROUND);
        simulation.start_faults();
        (done..goal).for_each(|_| simulation.step());
        simulation.converge();
        let made = simulation.world.sandbox.reset_calls();
        simulation.audit(&made);
        calls += made.len();
        faults += made.count(|call: &Call| call.fault.is_some());
        let pulls = simulation.world.repo.pulls().len();
        println!(
            "seed {seed}: {goal} steps, {calls} outside calls, {faults} faults, {pulls} pull requests"
        );
    }
    println!("{:?}", simulation.tally);
    let pulls = simulation.world.repo.pulls().len();
    assert!(faults > 0 && pulls > 4, "the simulation did too little");
}
