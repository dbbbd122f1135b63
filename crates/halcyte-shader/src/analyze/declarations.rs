//! Gathers what Slang's SPIR-V no longer says of the globals and parameters that are bound by name.

use super::types::{self, Types};
use super::{Problem, at};
use crate::format::{MAX_DEPTH, MAX_TYPES};
use crate::harden::Declarations;
use crate::reflect::{Scalar, Type};
use crate::rewrite::{find_field, find_word};
use crate::slang::reflection::{Ty, Variable, kind};
use crate::source::Sources;

struct Gatherer<'a> {
    sources: &'a Sources,
    declarations: Declarations,
    problems: &'a mut Vec<Problem>,
    count: u32,
}

pub(super) fn gather<'a>(
    variables: impl Iterator<Item = Variable<'a>>,
    sources: &Sources,
    problems: &mut Vec<Problem>,
) -> Declarations {
    let mut gatherer = Gatherer { sources, declarations: Declarations::default(), problems, count: 0 };
    for variable in variables {
        let (name, ty) = (variable.name(), variable.ty());
        // The struct of a `cbuffer` has no name, and the source names its members directly.
        let is_cbuffer = ty.kind() == kind::CONSTANT_BUFFER && ty.element().kind() == kind::STRUCT && {
            let name = ty.element().name();
            name.is_empty() || name.starts_with("SLANG_ParameterGroup_")
        };
        gatherer.declarations.locations.extend(find_word(sources, &name).map(|location| (name.clone(), location)));
        gatherer.add(ty, if is_cbuffer { "" } else { &name }, false);
    }
    gatherer.declarations
}

impl Gatherer<'_> {
    /// What is `stored` lives in a buffer.
    fn add(&mut self, ty: Ty<'_>, key: &str, stored: bool) {
        const STRUCTURED_BUFFER: u32 = 6;
        const BYTE_ADDRESS_BUFFER: u32 = 7;
        let name = key.rsplit('.').next().unwrap_or(key);
        self.count += 1;
        if self.count > MAX_TYPES || key.matches('.').count() > MAX_DEPTH as usize {
            let problem = format!("its arguments pass the limit of {MAX_DEPTH} levels or {MAX_TYPES} fields");
            return self.problems.extend((!self.problems.contains(&problem)).then_some(problem));
        }
        let declared = match ty.kind() {
            _ if types::is_opaque(ty) => match Types::new(self.sources).convert(ty, &format!("`{key}`"), stored) {
                Ok(declared) => declared,
                Err(problem) => return self.problems.push(at(self.sources, name, problem)),
            },
            kind::ARRAY => {
                *self.declarations.levels.entry(key.into()).or_default() += 1;
                return self.add(ty.element(), key, stored);
            }
            kind::CONSTANT_BUFFER | kind::PARAMETER_BLOCK => return self.add(ty.element(), key, stored),
            kind::RESOURCE => match ty.resource() {
                (STRUCTURED_BUFFER, _, element) => return self.add(element, key, true),
                (BYTE_ADDRESS_BUFFER, ..) => {
                    Type::Span { element: Box::new(Type::Scalar(Scalar::U32)), writable: false }
                }
                _ => return,
            },
            kind::STRUCT => {
                for field in ty.fields() {
                    let name = field.name();
                    let location = find_field(self.sources, &ty.name(), &name)
                        .filter(|_| !key.is_empty())
                        .map(|found| found.location);
                    let key = if key.is_empty() { name.clone() } else { format!("{key}.{name}") };
                    self.declarations.locations.extend(
                        location.or_else(|| find_word(self.sources, &name)).map(|location| (key.clone(), location)),
                    );
                    self.add(field.ty(), &key, stored);
                }
                return;
            }
            kind::SCALAR if types::is_bool(ty) => Type::Scalar(Scalar::Bool),
            kind::VECTOR if types::is_bool(ty) => Type::Vector(Scalar::Bool, ty.element_count().unwrap_or(1)),
            _ => return,
        };
        self.declarations.types.insert(key.into(), declared);
    }
}
