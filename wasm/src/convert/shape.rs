//! The conversions and the TypeScript type of a shape, from its declaration.
//!
//! A struct is an object with the same field names. An enum's variant is such an object with the
//! variant's name as its `kind`. One of `names` is a string.

/// Takes one declaration from a list of `ca2a_response::bridge::shapes`.
macro_rules! shape {
    ([$($way:ident)+] $form:ident $name:ident $body:tt) => {
        shape!(@typescript $form $name $body);
        $(shape!(@$way $form $name $body);)+
    };

    (@typescript struct $name:ident { $($field:ident: $type:ty,)+ }) => {
        typescript!(
            "export type ", stringify!($name), " = { ",
            $(stringify!($field: $type), "; ",)+
            "};",
        );
    };
    (@typescript enum $name:ident { $($variant:ident { $($field:ident: $type:ty),* $(,)? },)+ }) => {
        typescript!(
            "export type ", stringify!($name), " =",
            $(" | { kind: '", stringify!($variant), "'; ", $(stringify!($field: $type), "; ",)* "}",)+
            ";",
        );
    };
    (@typescript names $name:ident { $($variant:ident = $text:literal,)+ }) => {
        typescript!(
            "export type ", stringify!($name), " =", $(" | '", $text, "'",)+ ";",
        );
    };

    (@output $form:ident $name:ident $body:tt) => {
        impl $crate::convert::ToJs for $name {
            fn to_js(self) -> wasm_bindgen::JsValue {
                shape!(@write self $form $body)
            }
        }
    };
    (@write $value:ident struct { $($field:ident: $type:ty,)+ }) => {
        $crate::convert::object(&[$((stringify!($field), $value.$field.to_js())),+])
    };
    (@write $value:ident enum { $($variant:ident { $($field:ident: $type:ty),* $(,)? },)+ }) => {
        match $value {
            $(Self::$variant { $($field),* } => $crate::convert::object(&[
                ("kind", stringify!($variant).into()),
                $((stringify!($field), $field.to_js())),*
            ]),)+
        }
    };
    (@write $value:ident names { $($variant:ident = $text:literal,)+ }) => {
        match $value { $(Self::$variant => $text.into(),)+ }
    };

    (@input $form:ident $name:ident $body:tt) => {
        impl $crate::convert::FromJs for $name {
            fn from_js(value: &wasm_bindgen::JsValue) -> Result<Self, ca2a_response::InvalidInput> {
                shape!(@read value $form $body)
            }
        }
    };
    (@read $value:ident struct { $($field:ident: $type:ty,)+ }) => {
        Ok(Self { $($field: $crate::convert::field($value, stringify!($field))?,)+ })
    };
    (@read $value:ident enum { $($variant:ident { $($field:ident: $type:ty),* $(,)? },)+ }) => {
        match $crate::convert::field::<String>($value, "kind")?.as_str() {
            $(stringify!($variant) => Ok(Self::$variant {
                $($field: $crate::convert::field($value, stringify!($field))?,)*
            }),)+
            _ => Err($crate::convert::expected("a known kind")),
        }
    };
    (@read $value:ident names { $($variant:ident = $text:literal,)+ }) => {
        match $value.as_string().as_deref() {
            $(Some($text) => Ok(Self::$variant),)+
            _ => Err($crate::convert::expected(concat!("one of", $(" `", $text, "`"),+))),
        }
    };
}

/// Declares a shape that only this bridge has.
macro_rules! local_shape {
    ($ways:tt $form:tt $name:ident $body:tt) => {
        $form $name $body
        shape!($ways $form $name $body);
    };
}
