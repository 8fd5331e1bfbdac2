//! Usage: ca2a-wasm-bindgen MODULE.wasm OUT_DIR NAME

use wasm_bindgen_cli_support::Bindgen;

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let arguments: Vec<_> = std::env::args().skip(1).collect();
    let [module, out_dir, name] = arguments.as_slice() else {
        return Err("usage: ca2a-wasm-bindgen MODULE.wasm OUT_DIR NAME".into());
    };
    Bindgen::new()
        .input_path(module)
        .out_name(name)
        .web(true)?
        .typescript(true)
        .omit_default_module_path(true)
        .generate(out_dir)?;
    Ok(())
}
