"""Print the table in docs/methods.md. The argument is a directory in which vectors are kept for later runs."""

import sys
import time
from pathlib import Path

from common import DATA_DIRECTORY, print_header, print_row, read_dataset_labels

import examiner
from examiner.core.process_settings import configure_process
from examiner.encoders.encoder_input import EncoderInput
from examiner.encoders.registry import get_shipped_models, load_model
from examiner.pages.readers.decode import read_page
from examiner.services.ingest.encoding import encode_missing_pages, encode_page

DATASETS = ("english", "arabic", "csafe", "forms", "manuscripts", "codex")
TIMED_PAGE_STEP = 30
PUBLISHED_TOP_1 = {
    "fisher-published": "CVL 99.1, ICDAR 2013 96.8, ICDAR 2011 cropped 93.8",
    "bow-published": "CVL 97.9, ICDAR 2013 86.1, ICDAR 2011 cropped 86.1",
    "cnn-published": "CVL 98.9, ICDAR 2013 88.5, ICDAR 2011 cropped 94.7",
    "sdo": "IAM 81.9, ICDAR 2013 81.4, ICDAR 2011 98.6, cropped 87.5",
    "sdo+bow": "IAM 86.9, ICDAR 2013 87.3, ICDAR 2011 98.6, cropped 88.0",
    "sdo-e-f": "IAM 81.3",
    "sdo-t": "IAM 79.6",
    "sdo-f": "IAM 79.1",
    "sdo-e-ns-t": "IAM 80.6",
    "sdo-e-ns-f": "IAM 79.8",
    "sdo-ns-t": "IAM 76.3",
    "sdo-ns-f": "IAM 75.3",
}


def measure_cpu_seconds_per_page(model):
    paths = list(read_dataset_labels("dev/english"))[::TIMED_PAGE_STEP]
    start_time = time.thread_time()
    for path in paths:
        encode_page(EncoderInput(read_page(path)), model)
    return (time.thread_time() - start_time) / len(paths)


def create_encoded_collection(cache_directory, dataset, models):
    collection = examiner.Collection(cache_directory / f"{dataset}.examiner", create=True)
    dataset_directory = DATA_DIRECTORY / "dev" / dataset
    examiner.add(collection, [dataset_directory], labels=dataset_directory / "labels.csv", in_place=True)
    encode_missing_pages(collection, models, examiner.Progress())
    return collection


def format_accuracy(collection, model):
    metrics = examiner.evaluate(collection, [model.name])[0].retrieval
    return f"{metrics.soft[1].value:.1f} / {metrics.mean_average_precision.value:.1f}"


def main():
    configure_process()
    models = [load_model(name) for name in get_shipped_models()]
    collections = [create_encoded_collection(Path(sys.argv[1]), dataset, models) for dataset in DATASETS]
    print_header("Model", *DATASETS, "s/page", "Published Top-1")
    for model in models:
        accuracies = [format_accuracy(collection, model) for collection in collections]
        seconds_per_page = measure_cpu_seconds_per_page(model)
        print_row(f"`{model.name}`", *accuracies, f"{seconds_per_page:.2f}", PUBLISHED_TOP_1.get(model.name, ""))


if __name__ == "__main__":
    main()
