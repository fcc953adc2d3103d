use std::sync::LazyLock;

use proptest::prelude::*;

use super::*;
use crate::config::Library;
use crate::soc::CounterForm;

static GFX942: LazyLock<Soc> = LazyLock::new(|| Soc::load(&Library::default(), "gfx942").unwrap());

/// Each text is one need, with spaces between its counters.
fn needs<T: AsRef<str>>(texts: impl IntoIterator<Item = T>) -> Vec<Need> {
    let need = |text: T| text.as_ref().split(' ').map(str::to_owned).collect();
    texts.into_iter().map(need).collect()
}

fn user_chip(text: &str) -> Soc {
    let folder = tempfile::tempdir().unwrap();
    std::fs::create_dir(folder.path().join("soc")).unwrap();
    std::fs::write(folder.path().join("soc/mine.yaml"), text).unwrap();
    Soc::load(&Library::new(Some(folder.path())).unwrap(), "mine").unwrap()
}

#[track_caller]
fn assert_fits_the_hardware(soc: &Soc, pass: &[String]) {
    let mut events = BTreeMap::new();
    for counter in pass.iter().map(|name| soc.counter(name).unwrap()) {
        let slots = 1 + u32::from(counter.form == CounterForm::Accumulated);
        let limit = soc.block_of(&counter).slots.unwrap();
        let of_block: &mut BTreeMap<_, _> = events.entry(counter.block).or_default();
        let earlier = of_block.insert(counter.event, slots);
        assert!(
            earlier.is_none_or(|earlier| earlier == slots),
            "a level meets its accumulator"
        );
        assert!(of_block.values().sum::<u32>() <= limit, "{pass:?}");
    }
    assert!(pass.iter().any(|name| name == "GRBM_GUI_ACTIVE"));
}

#[test]
fn the_channels_and_the_sum_of_an_event_share_one_slot() {
    let channels = (0..128).map(|n| format!("TCC_HIT[{n}] TCC_MISS[{n}]"));
    let needs = needs(channels.chain(["TCC_HIT_sum TCC_REQ_sum TCC_READ_sum".to_owned()]));
    let plan = plan(&GFX942, &needs).unwrap();
    assert_eq!((plan.passes.len(), plan.needs_in_one_pass), (1, 129));
    assert_eq!(
        plan.passes[0][1..4],
        ["TCC_HIT[0]", "TCC_HIT[1]", "TCC_HIT[2]"]
    );
}

#[test]
fn a_level_and_its_accumulator_take_two_passes() {
    let plan = plan(&GFX942, &needs(["SQ_LEVEL_WAVES SQ_LEVEL_WAVES_ACCUM"])).unwrap();
    assert_eq!(
        (plan.passes.len(), plan.lower_bound, plan.needs_in_one_pass),
        (2, 2, 0)
    );
}

#[test]
fn a_shared_divisor_is_repeated_in_spare_slots() {
    let ratios =
        ["READ", "WRITE", "ATOMIC", "HIT", "MISS"].map(|x| format!("TCC_{x}_sum TCC_REQ_sum"));
    let plan = plan(&GFX942, &needs(ratios)).unwrap();
    assert_eq!((plan.passes.len(), plan.needs_in_one_pass), (2, 5));
}

#[test]
fn a_need_too_large_for_a_pass_keeps_its_kin_together() {
    let reads = "TCC_BUBBLE_sum TCC_EA0_RDREQ_32B_sum TCC_EA0_RDREQ_sum";
    let writes = "TCC_EA0_WRREQ_64B_sum TCC_EA0_WRREQ_sum";
    let plan = plan(&GFX942, &needs([format!("{reads} {writes}")])).unwrap();
    let passes: BTreeSet<String> = plan.passes.iter().map(|pass| pass[1..].join(" ")).collect();
    assert_eq!(passes, [reads, writes].map(str::to_owned).into());
}

#[test]
fn a_block_with_its_own_pass_shares_it_with_nothing_else() {
    let soc = user_chip(
        "profiler: ncu\nblocks:\n  \
         memory: {own_pass: true, counters: [time.sum, bytes.sum], always: [time.sum]}\n  \
         tensor: {own_pass: true, counters: [mma.sum], always: [time.sum]}\n  \
         vector: {own_pass: true, counters: [add.sum, mul.sum]}",
    );
    let passes = |texts: &[&str]| plan(&soc, &needs(texts)).unwrap().passes;
    assert_eq!(passes(&["time.sum"]), [["time.sum"]]);
    assert_eq!(passes(&["mma.sum time.sum"]), [["mma.sum", "time.sum"]]);
    assert_eq!(
        passes(&["add.sum bytes.sum", "mul.sum"]),
        [["bytes.sum", "time.sum"], ["add.sum", "mul.sum"]]
    );
}

#[test]
fn a_counter_that_no_pass_can_hold_is_an_error() {
    let soc = user_chip("extends: gfx942\nblocks: {GRBM: {slots: 1}}");
    let cause = |name| plan(&soc, &needs([name])).unwrap_err().cause;
    assert_eq!(
        cause("GRBM_COUNT"),
        "no pass of mine has room for GRBM_COUNT"
    );
    assert_eq!(cause("SQ_WAVEZ"), "mine has no counter SQ_WAVEZ");
}

fn any_needs() -> impl Strategy<Value = Vec<Need>> {
    let names = GFX942.counter_names();
    let levels: Vec<String> = names
        .iter()
        .filter(|name| name.contains("LEVEL"))
        .cloned()
        .collect();
    let name = prop_oneof![3 => prop::sample::select(names), 1 => prop::sample::select(levels)];
    prop::collection::vec(prop::collection::btree_set(name, 1..4), 1..25)
}

proptest! {
    #![proptest_config(crate::testing::seeded(40))]

    #[test]
    fn every_counter_is_collected_in_the_fewest_passes_that_fit(mut needs in any_needs()) {
        let planned = plan(&GFX942, &needs).unwrap();
        prop_assert_eq!(planned.passes.len(), planned.lower_bound);
        for pass in &planned.passes {
            assert_fits_the_hardware(&GFX942, pass);
        }
        let collected: BTreeSet<&String> = planned.passes.iter().flatten().collect();
        let wanted: BTreeSet<&String> = needs.iter().flatten().chain(&GFX942.every_pass).collect();
        prop_assert_eq!(collected, wanted);

        needs.reverse();
        prop_assert_eq!(plan(&GFX942, &needs).unwrap(), planned);
    }
}
