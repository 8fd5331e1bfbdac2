//! Reading an object's members by name, in one pass over it.

/// Declares a struct with a field for each member that a reader wants from a JSON object.
///
/// A field's key is its own name, or else what follows its `=`. So no list of keys has to be kept
/// in the same order as a list of variables.
macro_rules! members {
    ($(#[$doc:meta])* struct $name:ident { $($field:ident $(= $key:expr)?),+ $(,)? }) => {
        $(#[$doc])*
        #[derive(Default)]
        struct $name<'a> {
            $($field: Option<$crate::json::Value<'a>>,)+
            /// Whether the object has a member that is not named here.
            has_others: bool,
        }

        impl<'a> $name<'a> {
            /// `None` unless `object` is one.
            fn of(object: $crate::json::Value<'a>) -> Option<Self> {
                let mut found = Self::default();
                for (key, value) in object.entries()? {
                    $(if key == $crate::json::members!(@key $field $($key)?) {
                        found.$field = Some(value);
                    } else)+ {
                        found.has_others = true;
                    }
                }
                Some(found)
            }
        }
    };
    (@key $field:ident) => { stringify!($field) };
    (@key $field:ident $key:expr) => { $key };
}

pub(crate) use members;
