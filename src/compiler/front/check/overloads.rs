//! Chooses among the overloads of a name: the program's own, and the built-in library's.

use super::Checker;
use super::conversions::Fit;
use crate::compiler::builtins::{self, Mode, Overload, Ty};
use crate::compiler::front::diagnostics::Result;
use crate::compiler::front::names::Name;
use crate::compiler::front::source::Pos;
use crate::compiler::front::tree::{BuiltinId, ExprId, FunctionId};
use crate::compiler::front::types::{Qualified, Qualifiers, Type};
use crate::compiler::ir::Space;
use smallvec::SmallVec;

/// The forms of one built-in, as far as this unit has asked for them.
pub struct Builtin {
    forms: Vec<Form>,
}

struct Form {
    overload: Overload,
    /// Set once it is called.
    id: Option<BuiltinId>,
}

#[derive(Clone, Copy)]
pub enum Target {
    Function(FunctionId),
    Builtin(BuiltinId),
}

pub type Params = SmallVec<Type, 4>;

#[derive(Clone, Copy)]
enum Candidate {
    Function(FunctionId),
    Form(usize),
}

type Fits = SmallVec<Fit, 8>;

impl Checker<'_, '_> {
    fn mode(&self) -> Mode {
        Mode { relaxed: self.cx.options.unsafe_math }
    }

    pub(super) fn is_builtin(&mut self, name: Name) -> bool {
        let mode = self.mode();
        let builtin = self.builtins.entry(name).or_insert_with(|| {
            let overloads = builtins::overloads(&self.cx.names.text(name), mode);
            Builtin {
                forms: overloads.into_iter().map(|overload| Form { overload, id: None }).collect(),
            }
        });
        !builtin.forms.is_empty()
    }

    /// The one overload that fits every argument at least as well as any other does, with its
    /// parameters and result. Of two that fit alike, the program's own is taken.
    pub(super) fn resolve(
        &mut self,
        name: Name,
        own: Option<FunctionId>,
        args: &[ExprId],
        pos: Pos,
    ) -> Result<(Target, Params, Type)> {
        self.is_builtin(name);
        let own = self.overloads_from(own).filter_map(|id| {
            let fits =
                fits(args, &self.tree.functions[id].params, |arg, &param| self.fit(arg, param))?;
            Some((Candidate::Function(id), fits))
        });
        let library = self.builtins[&name].forms.iter().enumerate().filter_map(|(index, form)| {
            Some((
                Candidate::Form(index),
                fits(args, &form.overload.params, |arg, &param| self.builtin_fit(arg, param))?,
            ))
        });
        let mut viable: Vec<_> = own.chain(library).collect();
        // A form that needs a doubtful conversion counts only if every form needs one as bad.
        let doubt = |fits: &Fits| fits.iter().copied().fold(Fit::Widened, Fit::max);
        let least_doubt = viable.iter().map(|(_, fits)| doubt(fits)).min();
        viable.retain(|(_, fits)| Some(doubt(fits)) == least_doubt);
        let is_as_good = |a: &Fits, b: &Fits| a.iter().zip(b).all(|(a, b)| a <= b);
        let best = viable
            .iter()
            .reduce(|best, next| if is_as_good(&best.1, &next.1) { best } else { next });
        let beats = |best: &(Candidate, Fits), other: &(Candidate, Fits)| match (best.0, other.0) {
            _ if std::ptr::eq(best, other) => true,
            (Candidate::Function(_), Candidate::Form(_)) => is_as_good(&best.1, &other.1),
            _ => is_as_good(&best.1, &other.1) && best.1 != other.1,
        };
        match best.filter(|best| viable.iter().all(|other| beats(best, other))) {
            Some(&(Candidate::Function(id), _)) => {
                let function = &self.tree.functions[id];
                Ok((Target::Function(id), function.params[..].into(), function.result))
            }
            Some(&(Candidate::Form(index), _)) => Ok(self.use_form(name, index, args)),
            None => {
                let types: Vec<_> = args.iter().map(|&arg| self.show(self.ty(arg))).collect();
                let how_many = if viable.is_empty() { "no" } else { "more than one" };
                self.error(
                    pos,
                    format_args!(
                        "{how_many} form of {} takes ({})",
                        self.quote(name),
                        types.join(", ")
                    ),
                )
            }
        }
    }

    fn use_form(&mut self, name: Name, index: usize, args: &[ExprId]) -> (Target, Params, Type) {
        let mode = self.mode();
        let form = &mut self.builtins.get_mut(&name).expect("it was looked up").forms[index];
        let id = *form.id.get_or_insert_with(|| {
            self.tree.builtins.push(builtins::symbol(
                &self.cx.names.text(name),
                &form.overload,
                mode,
            ))
        });
        let (params, result) =
            (SmallVec::<Ty, 4>::from(&form.overload.params[..]), form.overload.result);
        let params =
            params.iter().zip(args).map(|(&param, &arg)| self.type_of(param, Some(arg))).collect();
        (Target::Builtin(id), params, self.type_of(result, None))
    }

    fn builtin_fit(&self, arg: ExprId, param: Ty) -> Option<Fit> {
        let Some(to) = self.pointee_of(param, Some(arg)) else {
            return match (param, self.ty(arg)) {
                (Ty::Pipe(wanted), Type::Pipe(_, given)) => (wanted == given).then_some(Fit::Exact),
                _ => self.fit(arg, plain(param)),
            };
        };
        match self.tree.types.pointee(self.ty(arg)) {
            _ if self.is_null(arg) => Some(Fit::Converted),
            // Each address space has a form of its own.
            Some(from) if from.space() == to.space() => {
                self.pointee_fit(from, to).map(|fit| fit.max(Fit::Qualified))
            }
            _ => None,
        }
    }

    /// What a built-in's parameter points to. It takes an atomic type for the plain one.
    fn pointee_of(&self, param: Ty, arg: Option<ExprId>) -> Option<Qualified> {
        let given = arg.and_then(|arg| self.tree.types.pointee(self.ty(arg)));
        let (ty, space, is_const) = match param {
            Ty::Pointer { to, space, writes } => (Type::Number(to), space, !writes),
            Ty::EventPointer => (Type::Event, given.map_or(Space::Private, Qualified::space), true),
            _ => return None,
        };
        let ty = match given.map(|given| given.ty) {
            Some(Type::Atomic(element)) if ty == Type::scalar(element) => Type::Atomic(element),
            _ => ty,
        };
        let quals =
            Qualifiers { is_const, is_volatile: true, is_restrict: false, space: Some(space) };
        Some(Qualified { ty, quals, align: 0 })
    }

    fn type_of(&mut self, ty: Ty, arg: Option<ExprId>) -> Type {
        if let (Ty::Pipe(_), Some(arg)) = (ty, arg) {
            return self.ty(arg);
        }
        self.pointee_of(ty, arg).map_or_else(|| plain(ty), |to| self.tree.types.pointer(to))
    }
}

fn fits<P>(args: &[ExprId], params: &[P], fit: impl Fn(ExprId, &P) -> Option<Fit>) -> Option<Fits> {
    (args.len() == params.len())
        .then(|| args.iter().zip(params).map(|(&arg, param)| fit(arg, param)).collect())?
}

/// A type of a built-in's signature that is no pointer.
fn plain(ty: Ty) -> Type {
    match ty {
        Ty::Number(number) => Type::Number(number),
        Ty::Event => Type::Event,
        Ty::Image(kind, access) => Type::Image(kind, access),
        Ty::Sampler => Type::Sampler,
        Ty::Reservation => Type::Reservation,
        Ty::Void | Ty::Pointer { .. } | Ty::EventPointer | Ty::Pipe(_) => Type::Void,
    }
}
