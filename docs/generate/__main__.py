import tempfile
from pathlib import Path

from docs.generate import pages, performance
from tests.support.cluster import running_cluster

performance.write()
with tempfile.TemporaryDirectory() as folder, running_cluster(Path(folder)) as cluster:
    for path, text in pages(cluster).items():
        path.write_text(text)
        print(path)
