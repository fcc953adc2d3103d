//! A local search that brings the items of each goal into one pass, without adding passes.

use super::packing::Packing;

/// Counted in steps, not in time, so that the plan is the same on every machine.
const MAX_STEPS: u32 = 8000;
const MAX_STEPS_WITHOUT_GAIN: u32 = 3000;

/// Items that are best in one pass.
#[derive(Debug)]
pub struct Goal {
    pub items: Vec<usize>,
    pub weight: u32,
}

/// Steps that gain nothing are taken too, since they open the way for those that do.
pub fn improve<'a>(mut packing: Packing<'a>, goals: &[Goal]) -> Packing<'a> {
    let mut dice = Dice::default();
    let mut unmet = unmet_goals(&packing, goals);
    let mut last_gain = 0;
    for step in 0..MAX_STEPS {
        let is_stuck = step - last_gain > MAX_STEPS_WITHOUT_GAIN;
        let Some(goal) = dice.pick(&unmet).filter(|_| !is_stuck) else {
            break;
        };
        let Some(candidate) = gather(packing.clone(), goal, &mut dice) else {
            continue;
        };
        let still_unmet = unmet_goals(&candidate, goals);
        let (before, after) = (weight(&unmet), weight(&still_unmet));
        if after < before {
            last_gain = step;
        }
        if after <= before {
            (packing, unmet) = (candidate, still_unmet);
        }
    }
    packing
}

fn unmet_goals<'g>(packing: &Packing, goals: &'g [Goal]) -> Vec<&'g Goal> {
    let is_unmet = |goal: &&Goal| {
        packing
            .first_pass_with(goal.items.iter().copied())
            .is_none()
    };
    goals.iter().filter(is_unmet).collect()
}

fn weight(goals: &[&Goal]) -> u32 {
    goals.iter().map(|goal| goal.weight).sum()
}

/// Puts the goal's items into one pass, and finds other passes for what they push out.
fn gather<'a>(mut packing: Packing<'a>, goal: &Goal, dice: &mut Dice) -> Option<Packing<'a>> {
    let pass = match dice.below(4) {
        0 => dice.below(packing.passes()),
        _ => packing.first_pass_with([dice.pick(&goal.items)?])?,
    };
    let mut pushed_out = Vec::new();
    for &item in &goal.items {
        let may_go = |_: &Packing, other| !goal.items.contains(&other);
        pushed_out.extend(force_in(&mut packing, item, pass, may_go, dice)?);
    }
    for item in pushed_out {
        if packing.copies(item) == 0 {
            rehouse(&mut packing, item, pass, dice)?;
        }
    }
    Some(packing)
}

/// Into a free slot if there is one, or else in place of something that is repeated elsewhere.
fn rehouse(packing: &mut Packing, item: usize, old_pass: usize, dice: &mut Dice) -> Option<()> {
    let (count, first) = (packing.passes(), dice.below(packing.passes()));
    let mut passes = (0..count)
        .map(|n| (first + n) % count)
        .filter(|pass| *pass != old_pass);
    if passes.clone().any(|pass| packing.try_insert(item, pass)) {
        return Some(());
    }
    let is_repeated = |packing: &Packing, other| packing.copies(other) > 1;
    passes.find_map(|pass| force_in(packing, item, pass, is_repeated, dice).map(drop))
}

/// Inserts the item, and returns those that had to go. Changes nothing if too few may go.
fn force_in(
    packing: &mut Packing,
    item: usize,
    pass: usize,
    may_go: impl Fn(&Packing, usize) -> bool,
    dice: &mut Dice,
) -> Option<Vec<usize>> {
    let problem = packing.problem;
    let neighbours = &problem.blocks[problem.items[item].block].items;
    let mut gone = Vec::new();
    while !packing.try_insert(item, pass) {
        let in_the_way = |other: &usize| packing.holds(*other, pass) && may_go(packing, *other);
        let victim = match packing.rival_in(item, pass) {
            Some(rival) => Some(rival).filter(in_the_way),
            None => dice.pick(
                &neighbours
                    .iter()
                    .copied()
                    .filter(in_the_way)
                    .collect::<Vec<_>>(),
            ),
        };
        let Some(victim) = victim else {
            for other in gone {
                packing.try_insert(other, pass);
            }
            return None;
        };
        packing.remove(victim, pass);
        gone.push(victim);
    }
    Some(gone)
}

/// A linear congruential generator of our own: a crate's sequence could change with its version,
/// and the plans with it.
#[derive(Default)]
struct Dice(u64);

impl Dice {
    fn below(&mut self, limit: usize) -> usize {
        self.0 = self
            .0
            .wrapping_mul(6_364_136_223_846_793_005)
            .wrapping_add(1);
        (((self.0 >> 32) * limit as u64) >> 32) as usize
    }

    fn pick<T: Copy>(&mut self, choices: &[T]) -> Option<T> {
        choices.get(self.below(choices.len())).copied()
    }
}
