"""JPMML-Evaluator and sklearn2pmml's converter, in one JVM for the whole test run."""

import functools
import os
import shutil
from importlib.util import find_spec
from pathlib import Path

import joblib

from tests.support.paths import absent, library


@functools.cache
def _backend():
    # The converter is needed only to write the stored files again.
    names = ["sklearn2pmml"] if find_spec("sklearn2pmml") else []
    packages = [library(name) for name in (*names, "jpmml_evaluator")]
    if shutil.which("java") is None:
        absent("java is not installed")
    jars = [jar for package in packages for jar in Path(package.__file__).parent.glob("*/*.jar")]
    gateway = library("py4j.java_gateway").JavaGateway.launch_gateway(
        classpath=os.pathsep.join(map(str, jars)),
        javaopts=["-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC"],
        die_on_exit=True,
    )
    return library("jpmml_evaluator.py4j").Py4JBackend(gateway)


def evaluate(path, rows):
    """JPMML's target and output columns for a frame. A row that it rejects is all missing."""
    backend = _backend()
    builder = library("jpmml_evaluator").LoadingModelEvaluatorBuilder(backend, lax=True)
    evaluator = builder.loadFile(path).build()
    results, _ = evaluator.evaluateAll(rows.astype(object), error_col=None, parallelism=1)
    return results.reindex(rows.index)


def write_pmml(estimator, path):
    """Convert a fitted estimator as sklearn2pmml does.

    Its own function starts a JVM for each file and reports failures over the network, so this
    calls the converter that it wraps.
    """
    jvm = _backend().gateway.jvm
    pickled = path.with_suffix(".pkl")
    joblib.dump(estimator, pickled)
    converter = jvm.org.jpmml.sklearn
    converter.SkLearnUtil.initOnce()
    storage = jvm.org.jpmml.python.StorageUtil.createStorage(jvm.java.io.File(str(pickled)))
    encodable = converter.EncodableUtil.toEncodable(converter.SkLearnUnpickler().load(storage))
    storage.close()
    pickled.unlink()
    stream = jvm.java.io.FileOutputStream(str(path))
    serializer = jvm.org.jpmml.model.metro.MetroJAXBSerializer()
    serializer.serializePretty(converter.EncodableUtil.encodePMML(encodable), stream)
    stream.close()
    return path


@functools.cache
def _schema():
    jvm = _backend().gateway.jvm
    location = jvm.java.lang.ClassLoader.getSystemResource("pmml.xsd")
    factory = jvm.javax.xml.validation.SchemaFactory.newDefaultInstance()
    return factory.newSchema(location)


def validate(path):
    """Raise unless the file is valid under the PMML 4.4 schema that JPMML ships."""
    jvm = _backend().gateway.jvm
    _schema().newValidator().validate(jvm.javax.xml.transform.stream.StreamSource(path.as_uri()))
