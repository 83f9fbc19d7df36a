import re

import treespec
from tests.codegen import wire
from tests.codegen.harness import execute, tool, write

STRICT = [
    *("-std=c99", "-pedantic", "-Wall", "-Wextra", "-Wshadow", "-Wconversion", "-Wcast-qual"),
    *("-Wstrict-prototypes", "-Wmissing-prototypes", "-Wwrite-strings", "-Wundef", "-Werror"),
]
_HELPERS = r"""
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static char word[100000], bytes[50000];
static int present(void) { return scanf("%99999s", word) == 1 && strcmp(word, "-") != 0; }
static int count(void) { return present() ? atoi(word) : 0; }
static int boolean(void) { return present() ? 1 + atoi(word) : 0; }
static double number(void) {
    union { long long bits; double value; } both = {0};
    if (!present()) return NAN;
    both.bits = atoll(word);
    return both.value;
}
static const char *text(void) {
    size_t size = 0;
    if (!present()) return NULL;
    for (const char *at = word + 1; *at; at += 2) {
        bytes[size++] = (char)strtol((char[]){at[0], at[1], 0}, NULL, 16);
    }
    bytes[size] = 0;
    return bytes;
}
static void put_number(double value) {
    union { double value; long long bits; } both = {value};
    printf("%lld ", both.bits);
}
static void put_text(const char *value) {
    for (printf("x"); *value; value++) printf("%02x", (unsigned char)*value);
    printf(" ");
}
"""


def run(cases, folder):
    gcc = tool("gcc")
    includes, loops = "", ""
    for number, case in enumerate(cases):
        name = f"m{number}"
        source = treespec.export(case.model, "c", name=name)
        includes += f'#include "{write(folder, f"{name}.c", source)}"\n'
        loops += _loop(name, case.model, source)
    execute([gcc, *STRICT, "-c", write(folder, "models.c", includes)], folder)
    flags = [f"-DM{number}_DECLARATIONS_ONLY" for number in range(len(cases))]
    main = write(folder, "main.c", f"{includes}{_HELPERS}int main(void) {{{loops}}}")
    execute([gcc, *flags, main, "models.o", "-lm", "-o", "main"], folder)
    return wire.decode(cases, execute(["./main"], folder, wire.encode(cases)))


def _loop(name, model, source):
    fields = re.search(rf"^struct {name}_row {{(.*?)^}}", source, re.MULTILINE | re.DOTALL)[1]
    names = re.findall(r"(?m)^    (?:double|enum \w+) (\w+);", fields)
    fill = "".join(
        f"row.{field} = {f'{name}_{field}_of' * (feature.kind == 'text')}({feature.kind}());"
        for field, feature in zip(names, model.used_features, strict=True)
    )
    label_type = re.search(r"_row \*row, (.*)\*prediction\);", source)[1]
    put = f"put_{'text' if 'char' in label_type else 'number'}(prediction);"
    if count := len(model.classes or ()):
        put += f"""double proba[{count}];
            if ({name}_predict_proba(&row, proba))
                for (int k = 0; k < {count}; k++) put_number(proba[k]);"""
    return f"""for (int left = count(); left--; puts("")) {{
        struct {name}_row row; {fill} {label_type} prediction;
        if ({name}_predict(&row, &prediction)) {{ {put} }} else printf("-");
    }}"""
