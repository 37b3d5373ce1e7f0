// The labels of ImageNet's validation images, as its development kit gives them.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "converter/labels/label_table.h"
#include "converter/notice.h"
#include "converter/source/listing.h"
#include "converter/source/source.h"

namespace seekless::converter {

struct Devkit {
  std::vector<std::string> classes;       // WordNet ids, sorted, which is the label order
  std::vector<std::string> ground_truth;  // the WordNet id of each image, in file-name order
};

// Both throw Error with the cause, but not the devkit's name.

// Finds meta.mat and the ground truth in the devkit's archive or folder.
Devkit ReadDevkit(Source& source);

// Names the image of each line of the ground truth.
LabelTable DevkitLabels(const Devkit& devkit, std::span<const ListedImage> images, const Notice& notice);

}  // namespace seekless::converter
