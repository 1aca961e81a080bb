"""What a helper process imports while the command starts. A task that has this module sends its cases to helpers."""

import fairmark.io.volumes.nifti
import fairmark.tasks.segmentation.task  # noqa: F401
