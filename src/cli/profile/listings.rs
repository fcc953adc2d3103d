//! What `profile` prints in place of profiling: the sets, the plan and the roofs.

use crate::ceilings::Rates;
use crate::error::Result;
use crate::metric::Catalog;
use crate::profile::{Settings, Target};
use crate::render::format;
use crate::text::{counted, list_some, printable, shell_words};

pub fn sets(catalog: &Catalog) -> String {
    let described = catalog.sets.iter().map(|(key, set)| {
        let metrics = set.metrics.join(" ");
        format!(
            "{}: {}\n  {}\n",
            printable(key),
            printable(&set.name),
            printable(&metrics)
        )
    });
    described.collect()
}

pub fn plan(settings: &Settings) -> Result<String> {
    let target = Target::find(settings)?;
    let planned = target.plan(settings)?;
    let plan = &planned.plan;
    let mut text = format!(
        "{} on {}; the hardware's slots set a lower bound of {}.\n\
         {} of {} metrics and roofline quantities lie wholly in one pass.\n",
        counted(plan.passes.len(), "pass"),
        target.soc.arch,
        plan.lower_bound,
        plan.needs_in_one_pass,
        planned.needs,
    );
    if !planned.lacking.is_empty() {
        text += &format!(
            "The replayed recording lacks {}.\n",
            list_some(&planned.lacking, 12)
        );
    }
    if settings.max_launches.is_some() {
        text += "A kernel trace of the whole run comes first.\n";
    }
    let passes = plan.passes.iter().zip(target.commands(settings, plan)?);
    for (number, (counters, command)) in (1..).zip(passes) {
        text += &format!("\npass {number}: {}\n", counters.join(" "));
        if !command.is_empty() {
            text += &format!("  {}\n", printable(&shell_words(command)));
        }
    }
    Ok(text)
}

pub fn roofs(roofs: &Rates) -> String {
    let line =
        |(roof, rate): (&String, &f64)| format!("{roof:<12} {}\n", format::rate(roof, *rate));
    roofs.iter().map(line).collect()
}
