import treespec
from tests.codegen import wire
from tests.codegen.harness import execute, tool, write

_DRIVER = """
import java.io.*;
import java.lang.reflect.*;
import java.math.BigInteger;
import java.util.*;

public class Main {
    public static void main(String[] names) throws Exception {
        BufferedReader in = new BufferedReader(new InputStreamReader(System.in));
        StringBuilder out = new StringBuilder();
        for (String name : names) {
            Class<?> model = Class.forName(name), type = Class.forName(name + "$Row");
            Method predict = model.getMethod("predict", type), proba = null;
            for (Method method : model.getMethods()) {
                if (method.getName().equals("predictProba")) proba = method;
            }
            for (int left = Integer.parseInt(in.readLine()); left > 0; left--) {
                Object row = type.getConstructor().newInstance();
                for (Field field : type.getFields()) {
                    String word = in.readLine();
                    if (!word.equals("-")) field.set(row, read(word, field.getType()));
                }
                out.append(word(predict.invoke(null, row)));
                double[] shares = proba == null ? null : (double[]) proba.invoke(null, row);
                if (shares != null) for (double share : shares) out.append(" " + word(share));
                out.append("\\n");
            }
        }
        System.out.print(out);
    }

    static Object read(String word, Class<?> type) throws IOException {
        if (type == double.class) return Double.longBitsToDouble(Long.parseLong(word));
        if (type == Boolean.class) return word.equals("1");
        byte[] bytes = new BigInteger("1" + word.substring(1), 16).toByteArray();
        return new String(bytes, 1, bytes.length - 1, "UTF-8");
    }

    static String word(Object value) throws IOException {
        if (value == null) return "-";
        if (value instanceof Boolean) return word((Boolean) value ? 1 : 0);
        if (value instanceof Number) {
            return "" + Double.doubleToLongBits(((Number) value).doubleValue());
        }
        byte[] bytes = ("\\1" + value).getBytes("UTF-8");
        return "x" + new BigInteger(bytes).toString(16).substring(1);
    }
}
"""


def run(cases, folder):
    javac, java = tool("javac"), tool("java")
    names = [f"models.Model{number}" for number in range(len(cases))]
    files = [write(folder, "Main.java", _DRIVER)]
    for name, case in zip(names, cases, strict=True):
        source = treespec.export(case.model, "java", name=name)
        files.append(write(folder, name.replace(".", "/") + ".java", source))
    strict = ["-Xlint:all,-options", "-Xdoclint:all/protected,-missing", "-Werror"]
    quick = "-XX:TieredStopAtLevel=1"
    execute([javac, f"-J{quick}", "--release", "8", "-encoding", "UTF-8", *strict, *files], folder)
    output = execute([java, quick, "-cp", ".", "Main", *names], folder, wire.encode(cases))
    return wire.decode(cases, output)
