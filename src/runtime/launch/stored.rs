//! Keeps the variants that were slow to compile in the disk cache.
//!
//! Code can run at any address, but holds the addresses of what it uses. So an entry is used only if
//! the program's variables lie where they did, and code that calls the driver is not kept.

use super::code_memory::CodeMemory;
use super::variant::{Attempt, Form, Variant};
use super::{Shared, Source};
use crate::compiler::group::spec::{Plan, Spec};
use crate::compiler::group::{LaneRivals, Lanes};
use crate::compiler::ir::{Service, Symbol};
use crate::compiler::machine::{self, Addresses};
use crate::runtime::cache::Cache;
use crate::runtime::settings::{log, settings};
use blake3::{Hash, Hasher};
use serde::{Deserialize, Serialize};
use std::cell::{Cell, RefCell};
use std::time::{Duration, Instant};

/// Storing an entry takes a few percent of this.
const WORTH_STORING: Duration = Duration::from_millis(10);

/// What the cache knows of a program.
#[derive(Clone, Copy)]
pub struct Identity {
    pub hash: Hash,
    /// An application that stores a program will run it again, so all of its code is worth storing.
    pub is_from_binary: bool,
}

#[derive(Serialize, Deserialize)]
enum Entry<'a> {
    Done {
        form: Form,
        /// With their addresses, in the order of first use.
        variables: Vec<(&'a str, u64)>,
        #[serde(borrow)]
        code: &'a [u8],
    },
    BetterAlong(Lanes),
}

/// Gives addresses to a compilation, and notes which.
struct Uses<'a> {
    shared: &'a Shared,
    variables: RefCell<Vec<(Symbol, u64)>>,
    calls_driver: Cell<bool>,
}

impl Addresses for Uses<'_> {
    fn of_global(&self, name: &Symbol) -> u64 {
        let address = self.shared.of_global(name);
        self.variables.borrow_mut().push((name.clone(), address));
        address
    }

    fn of_service(&self, service: Service) -> u64 {
        self.calls_driver.set(true);
        self.shared.of_service(service)
    }
}

/// What the cache has for these inputs, or else the result of `compile`.
pub fn load_or_compile(
    source: &Source,
    (spec, plan, rivals): (&Spec, Plan, &LaneRivals),
    compile: impl FnOnce(&dyn Addresses) -> Result<Attempt, String>,
) -> Result<Attempt, String> {
    let (shared, name) = (&*source.shared, &source.kernel.name);
    // A dump shows the steps of compiling.
    let cache = Cache::get().filter(|_| !settings().dump);
    let Some((cache, identity)) = cache.zip(shared.identity) else { return compile(shared) };

    let build = (env!("SOURCE_HASH"), machine::target()?, shared.library.features, shared.vectors);
    let inputs = format!("{:?}", (build, &source.kernel.symbol, spec, plan, rivals));
    let key = Hasher::new_keyed(identity.hash.as_bytes()).update(inputs.as_bytes()).finalize();
    if let Some(attempt) = cache.read(&key).and_then(|bytes| load(shared, plan, &bytes)) {
        log(format_args!("kernel '{name}' came from the cache"));
        return Ok(attempt);
    }

    let began = Instant::now();
    let uses = Uses { shared, variables: RefCell::default(), calls_driver: Cell::new(false) };
    let attempt = compile(&uses)?;
    let variables = uses.variables.into_inner();
    let is_lasting =
        !uses.calls_driver.get() && (variables.is_empty() || shared.variables.is_at_home());
    if is_lasting && (identity.is_from_binary || began.elapsed() >= WORTH_STORING) {
        store(cache, &key, &attempt, &variables);
    }
    Ok(attempt)
}

fn load(shared: &Shared, plan: Plan, bytes: &[u8]) -> Option<Attempt> {
    Some(match postcard::from_bytes(bytes).ok()? {
        Entry::BetterAlong(lanes) => Attempt::BetterAlong(lanes),
        Entry::Done { form, variables, code } => {
            let is_in_place = |&(name, address): &(&str, u64)| {
                let name = name.into();
                shared.library.has_global(&name) && shared.of_global(&name) == address
            };
            variables.iter().all(is_in_place).then_some(())?;
            Attempt::Done(Variant::new(plan, form, CodeMemory::holding(code)?))
        }
    })
}

fn store(cache: &Cache, key: &Hash, attempt: &Attempt, variables: &[(Symbol, u64)]) {
    let mut seen = rustc_hash::FxHashSet::default();
    let first_uses = variables.iter().filter(|(_, address)| seen.insert(*address));
    let variables = first_uses.map(|(name, address)| (&**name, *address)).collect();
    let entry = match attempt {
        Attempt::BetterAlong(lanes) => Entry::BetterAlong(*lanes),
        Attempt::Done(variant) => {
            let Some((form, code)) = variant.movable_parts() else { return };
            Entry::Done { form, variables, code }
        }
    };
    cache.write(key, &postcard::to_vec(&entry).expect("it is plain data"));
}
