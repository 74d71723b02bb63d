"""`fs-pcseg segment`."""

import argparse
from collections.abc import Iterator
from contextlib import closing

from ..cloud import Cloud
from ..errors import InputError
from ..io.bag_writer import write_bag
from ..io.frames import BagFrames, Frame
from ..io.pictures import write_picture
from ..io.writers import write_cloud
from ..runtime.staging import write_json
from ..segmentation import Segmentation
from ..stream.stream import Stream, Streams
from ..support.store import FILE
from .common import open_input, open_segmenter, region_of, store_folder
from .destinations import plan
from .mapping import MapBuilder
from .preflight import checked_frames, with_progress
from .tally import Tally


def main(options: argparse.Namespace) -> None:
    frames = open_input(options)
    store = store_folder(options, must_exist=True)
    region = region_of(options)
    destinations = plan(frames, options, store / FILE)
    with closing(open_segmenter(options, store)) as segmenter:
        if not segmenter.classes:
            raise InputError(f"{store} has no class; `fs-pcseg teach` adds one")
        segmenter.min_confidence = options.min_confidence
        tally = Tally(segmenter.classes, options)
        mapper = MapBuilder(options) if options.map or options.map_picture else None
        checked = checked_frames(frames, destinations, options)

        def labelled() -> Iterator[tuple[Frame, Segmentation]]:
            streams = Streams(segmenter, key_frames="all")
            for frame in with_progress(checked, frames, "Labelling"):
                # A bag is a stream, whose scale and ids hold steady. A folder's files are each on their own.
                stream = streams.of(frame.sensor) if frame.recorded else Stream(segmenter, None, key_frames="all")
                cloud = region.apply(frame.file.cloud)
                result, encoded = stream.segment(cloud)
                if mapper:
                    mapper.add(frame, cloud, result)
                tally.add(frame, result, stream.objects(result, encoded))
                if path := destinations.clouds.get(frame.name):
                    write_cloud(path, frame.file, result, options.paint)
                if path := destinations.pictures.get(frame.name):
                    assert encoded
                    write_picture(path, frame.file.cloud, result.labels, result.classes, encoded.up, encoded.one_view)
                yield frame, result

        if destinations.bag and isinstance(frames, BagFrames):
            clouds = (
                (frame.recorded, Cloud(frame.file.stored_xyz(), frame.file.cloud.rgb), result)
                for frame, result in labelled()
                if frame.recorded
            )
            write_bag(destinations.bag, clouds, frames.transforms())
        else:
            for _ in labelled():
                pass
    if options.report:
        write_json(options.report, tally.report(mapper.map if mapper else None))
    print(tally)
    if mapper:
        mapper.write()
        print(mapper)
    for path in filter(None, (options.output, options.picture, options.report, options.map, options.map_picture)):
        print(f"Wrote {path}")
