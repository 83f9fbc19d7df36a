import re
from pathlib import Path

import treespec
from tests.codegen import wire
from tests.codegen.harness import execute, tool, write

_HELPERS = """
#[allow(dead_code)]
mod wire {
    pub fn word() -> Option<String> {
        let mut line = String::new();
        std::io::stdin().read_line(&mut line).unwrap();
        Some(line.trim().to_string()).filter(|word| word != "-")
    }
    pub fn number() -> Option<f64> {
        word().map(|word| f64::from_bits(word.parse::<i64>().unwrap() as u64))
    }
    pub fn boolean() -> Option<bool> { word().map(|word| word == "1") }
    pub fn text() -> Option<&'static str> {
        let word = word()?;
        let byte = |at| u8::from_str_radix(&word[at..at + 2], 16).unwrap();
        let text = String::from_utf8((1..word.len()).step_by(2).map(byte).collect()).unwrap();
        Some(Box::leak(text.into_boxed_str()))
    }
    pub trait Put { fn put(self); }
    impl Put for f64 { fn put(self) { print!("{} ", self.to_bits() as i64) } }
    impl Put for i64 { fn put(self) { (self as f64).put() } }
    impl Put for bool { fn put(self) { (self as i64).put() } }
    impl Put for &str {
        fn put(self) { print!("x"); self.bytes().for_each(|b| print!("{:02x}", b)); print!(" ") }
    }
}
use wire::*;
"""


def run(cases, folder):
    rustc = tool("rustc", Path.home() / ".cargo" / "bin")
    modules, loops = "", ""
    for number, case in enumerate(cases):
        name, source = f"m{number}", treespec.export(case.model, "rust")
        write(folder, f"{name}.rs", source)
        modules += f"mod {name};\n"
        loops += _loop(name, case.model, source)
    main = write(folder, "main.rs", f"{modules}{_HELPERS}fn main() {{{loops}}}")
    execute([rustc, "--edition", "2021", "-D", "warnings", main], folder)
    return wire.decode(cases, execute(["./main"], folder, wire.encode(cases)))


def _loop(name, model, source):
    fields = zip(re.findall(r"(?m)^    pub (\w+):", source), model.used_features, strict=True)
    fill = ", ".join(f"{field}: {feature.kind}()" for field, feature in fields)
    proba = f"for share in {name}::predict_proba(&row).unwrap() {{ share.put() }}"
    return f"""for _ in 0..word().unwrap().parse::<usize>().unwrap() {{
        let row = {name}::Row {{ {fill} }};
        match {name}::predict(&row) {{
            Some(prediction) => {{ prediction.put(); {proba if model.classes else ""} }}
            None => print!("-"),
        }}
        println!();
    }}"""
