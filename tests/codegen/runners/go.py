import os

import treespec
from tests.codegen import wire
from tests.codegen.harness import execute, tool, write

_DRIVER = """
import ("bufio"; "encoding/hex"; "fmt"; "math"; "os"; "reflect"; "strconv")

var in, out = bufio.NewScanner(os.Stdin), bufio.NewWriter(os.Stdout)

func fill(field reflect.Value) {
    in.Scan()
    word := in.Text()
    bits, _ := strconv.ParseInt(word, 10, 64)
    switch {
    case field.Kind() == reflect.Float64 && word == "-": field.SetFloat(math.NaN())
    case field.Kind() == reflect.Float64: field.SetFloat(math.Float64frombits(uint64(bits)))
    case word[0] == 'x':
        bytes, _ := hex.DecodeString(word[1:])
        text := string(bytes)
        field.Set(reflect.ValueOf(&text))
    case word != "-":
        flag := word == "1"
        field.Set(reflect.ValueOf(&flag))
    }
}

func put(value reflect.Value) {
    switch value.Kind() {
    case reflect.String: fmt.Fprintf(out, "x%x ", value.String())
    case reflect.Float64: fmt.Fprint(out, int64(math.Float64bits(value.Float())), " ")
    case reflect.Int64: put(reflect.ValueOf(float64(value.Int())))
    case reflect.Bool: put(reflect.ValueOf(map[bool]float64{true: 1}[value.Bool()]))
    default: for k := 0; k < value.Len(); k++ { put(value.Index(k)) }
    }
}

func run(functions ...any) {
    in.Scan()
    for left, _ := strconv.Atoi(in.Text()); left > 0; left-- {
        row := reflect.New(reflect.TypeOf(functions[0]).In(0)).Elem()
        for k := 0; k < row.NumField(); k++ { fill(row.Field(k)) }
        for k, function := range functions {
            results := reflect.ValueOf(function).Call([]reflect.Value{row})
            if results[1].Bool() { put(results[0]) } else if k == 0 { out.WriteString("-") }
        }
        out.WriteString("\\n")
    }
    out.Flush()
}
"""


def run(cases, folder):
    go, gofmt = tool("go"), tool("gofmt")
    imports, calls = "", ""
    for number, case in enumerate(cases):
        name = f"m{number}"
        write(folder, f"models/{name}/model.go", treespec.export(case.model, "go", name=name))
        imports += f'import "suite/models/{name}"\n'
        calls += f"run({name}.Predict{f', {name}.PredictProba' * bool(case.model.classes)})\n"
    write(folder, "go.mod", "module suite\ngo 1.18\n")
    write(folder, "main.go", f"package main\n{imports}{_DRIVER}func main() {{\n{calls}}}\n")
    offline = os.environ | {"GOPROXY": "off", "GOFLAGS": "-buildvcs=false", "CGO_ENABLED": "0"}
    assert execute([gofmt, "-d", "models"], folder) == ""
    execute([go, "build", "-o", "main"], folder, env=offline)
    return wire.decode(cases, execute(["./main"], folder, wire.encode(cases)))
