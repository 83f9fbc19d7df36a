import treespec
from tests.codegen import wire
from tests.codegen.harness import execute, tool, write

_DRIVER = """
using System;
using System.Linq;
using System.Text;

static class Program {
    static void Main(string[] names) {
        var output = new StringBuilder();
        foreach (string name in names) {
            Type model = Type.GetType(name), type = model.GetNestedType("Row");
            var fields = type.GetFields().OrderBy(field => field.MetadataToken).ToArray();
            for (int left = int.Parse(Console.ReadLine()); left > 0; left--) {
                object[] row = { Activator.CreateInstance(type) };
                foreach (var field in fields) {
                    string word = Console.ReadLine();
                    if (word != "-") field.SetValue(row[0], Read(word, field.FieldType));
                }
                output.Append(Word(model.GetMethod("Predict").Invoke(null, row)));
                var shares = (double[])model.GetMethod("PredictProba")?.Invoke(null, row);
                foreach (double share in shares ?? new double[0]) output.Append(" " + Word(share));
                output.Append("\\n");
            }
        }
        Console.Write(output);
    }

    static object Read(string word, Type type) {
        if (type == typeof(double)) return BitConverter.Int64BitsToDouble(long.Parse(word));
        if (type == typeof(bool?)) return word == "1";
        var pairs = Enumerable.Range(0, word.Length / 2).Select(k => word.Substring(2 * k + 1, 2));
        return Encoding.UTF8.GetString(pairs.Select(pair => Convert.ToByte(pair, 16)).ToArray());
    }

    static string Word(object value) {
        if (value == null) return "-";
        if (!(value is string)) return "" + BitConverter.DoubleToInt64Bits(Convert.ToDouble(value));
        return "x" + BitConverter.ToString(Encoding.UTF8.GetBytes((string)value)).Replace("-", "");
    }
}
"""


def run(cases, folder):
    mcs, mono = tool("mcs"), tool("mono")
    names = [f"Scoring.Models.Model{number}" for number in range(len(cases))]
    files = [write(folder, "Program.cs", _DRIVER)]
    for name, case in zip(names, cases, strict=True):
        files.append(write(folder, f"{name}.cs", treespec.export(case.model, "csharp", name=name)))
    strict = ["-langversion:6", "-warn:4", "-warnaserror", "-doc:models.xml"]
    execute([mcs, *strict, "-out:main.exe", *files], folder)
    return wire.decode(cases, execute([mono, "main.exe", *names], folder, wire.encode(cases)))
