//! Declaring a type once, for Rust and for every bridge.
//!
//! A *shape* is a plain struct or enum that another language can hold. [`shape!`] declares a type,
//! the shape in which it crosses a bridge, and the conversion between the two. It also exports a
//! macro with the shape's name, which passes the shape's declaration to a macro of the bridge's.
//! So a new field or step is written here and in each language's public face, and in no bridge.

/// Converts a type of the core's to its shape, or back.
pub trait Cross<To> {
    /// The same value, for the other side.
    fn cross(self) -> To;
}

/// Implements [`Cross`] for each pair of types.
macro_rules! crossings {
    ($($from:ty => $to:ty: |$value:pat_param| $crossed:expr;)+) => {$(
        impl $crate::shape::Cross<$to> for $from {
            fn cross(self) -> $to {
                let $value = self;
                $crossed
            }
        }
    )+};
}

/// Takes one of these, where `input` comes from the host and `output` goes to it:
///
/// ```text
/// pub struct Task as TaskFields [input] { pub timeout: Duration as Timespan, }
/// pub enum Step as CallStep [output] { Read, Sign(bytes: Bytes), }
/// pub names Stage as StageName [output] { Handler = "handler", }
/// [input output] struct HeaderFields { name: String, value: String, }
/// ```
///
/// A field crosses as its own type unless `as` names another. A tuple's fields have names in the
/// shape alone. `names` is an enum without fields. The last form is a shape that mirrors no type.
macro_rules! shape {
    ($(#[$meta:meta])* $vis:vis struct $name:ident as $shape:ident $ways:tt {
        $($(#[$doc:meta])* $field_vis:vis $field:ident: $type:ty $(as $crossed:ty)?,)+
    }) => {
        $(#[$meta])* $vis struct $name { $($(#[$doc])* $field_vis $field: $type,)+ }
        shape!(@pick $ways struct $shape { $($field [$($crossed,)? $type])+ });
        shape!(@fields $ways $name $shape { $($field)+ });
    };
    ($(#[$meta:meta])* $vis:vis enum $name:ident as $shape:ident [$way:ident] {$(
        $(#[$doc:meta])* $variant:ident
        $(($($item:ident: $item_type:ty $(as $item_crossed:ty)?),+ $(,)?))?
        $({ $($(#[$field_doc:meta])* $field:ident: $type:ty $(as $crossed:ty)?,)+ })?,
    )+}) => {
        $(#[$meta])* $vis enum $name {$(
            $(#[$doc])* $variant $(($($item_type),+))? $({ $($(#[$field_doc])* $field: $type,)+ })?,
        )+}
        // Steps and answers hold private output and unverified bytes, so only the name is shown.
        impl std::fmt::Debug for $name {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                f.write_str(match self { $(Self::$variant { .. } => stringify!($variant),)+ })
            }
        }
        shape!(@pick [$way] enum $shape {$($variant {
            $($($item [$($item_crossed,)? $item_type])+)? $($($field [$($crossed,)? $type])+)?
        })+});
        shape!(@variants $way $name $shape $($variant $(($($item)+))? $({$($field)+})?,)+);
    };
    ($(#[$meta:meta])* $vis:vis names $name:ident as $shape:ident [$($way:ident)+] {
        $($(#[$doc:meta])* $variant:ident = $text:literal,)+
    }) => {
        $(#[$meta])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        $vis enum $name { $($(#[$doc])* $variant,)+ }

        impl $name {
            /// The stable name, the same in every language.
            pub fn as_str(self) -> &'static str {
                match self { $(Self::$variant => $text,)+ }
            }

            /// The value that has this name.
            pub fn from_name(name: &str) -> Option<Self> {
                match name { $($text => Some(Self::$variant),)+ _ => None }
            }
        }

        #[doc(hidden)]
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum $shape { $($variant,)+ }
        shape!(@export [$($way)+] names $shape { $($variant = $text,)+ });
        crossings! {
            $name => $shape: |name| match name { $($name::$variant => $shape::$variant,)+ };
            $shape => $name: |name| match name { $($shape::$variant => $name::$variant,)+ };
        }
    };
    ($ways:tt struct $shape:ident { $($field:ident: $type:ty,)+ }) => {
        #[doc(hidden)]
        #[allow(missing_debug_implementations, reason = "most shapes hold secrets")]
        pub struct $shape { $(pub $field: $type,)+ }
        shape!(@export $ways struct $shape { $($field: $type,)+ });
    };
    ($ways:tt enum $shape:ident $variants:tt) => {
        #[doc(hidden)]
        #[allow(missing_debug_implementations, reason = "most shapes hold secrets")]
        #[allow(clippy::large_enum_variant, reason = "UniFFI cannot lower a box")]
        pub enum $shape $variants
        shape!(@export $ways enum $shape $variants);
    };

    // Each field has one type or two here, and crosses as the first.
    (@pick $ways:tt struct $shape:ident { $($field:ident [$type:ty $(, $own:ty)?])+ }) => {
        shape!($ways struct $shape { $($field: $type,)+ });
    };
    (@pick $ways:tt enum $shape:ident {
        $($variant:ident { $($field:ident [$type:ty $(, $own:ty)?])* })+
    }) => {
        shape!($ways enum $shape { $($variant { $($field: $type),* },)+ });
    };

    (@export $ways:tt $form:ident $shape:ident $body:tt) => {
        #[doc(hidden)]
        #[macro_export]
        macro_rules! $shape {
            ($bridge:ident) => { $bridge! { $ways $form $shape $body } };
        }
    };

    (@fields [$($way:ident)+] $name:ident $shape:ident $fields:tt) => {
        $(shape!(@fields $way $name $shape $fields);)+
    };
    (@fields input $name:ident $shape:ident $fields:tt) => {
        shape!(@fields output $shape $name $fields);
    };
    (@fields output $from:ident $to:ident { $($field:ident)+ }) => {
        crossings! { $from => $to: |from| $to { $($field: shape!(@cross from.$field),)+ }; }
    };
    (@variants input $name:ident $shape:ident
        $($variant:ident $(($($item:ident)+))? $({$($field:ident)+})?,)+
    ) => {
        crossings! { $shape => $name: |from| match from {$(
            $shape::$variant { $($($item,)+)? $($($field,)+)? } => $name::$variant
                $(($(shape!(@cross $item)),+))? $({ $($field: shape!(@cross $field),)+ })?,
        )+}; }
    };
    (@variants output $name:ident $shape:ident $($variant:ident $(($($item:ident)+))?,)+) => {
        crossings! { $name => $shape: |from| match from {$(
            $name::$variant $(($($item),+))? =>
                $shape::$variant { $($($item: shape!(@cross $item),)+)? },
        )+}; }
    };
    (@cross $value:expr) => { $crate::shape::Cross::cross($value) };
}

// After the macros, which it uses.
pub mod values;
