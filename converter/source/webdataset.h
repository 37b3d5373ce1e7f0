// Groups the files of a source into samples, as WebDataset does: by their names up to the first dot, the key.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "converter/source/source.h"

namespace seekless::converter {

// What a file is to its sample.
struct Member {
  enum class Role : uint8_t {
    kUnused,  // a file of no sample, or a class file that labels no image
    kImage,
    kClassFile,
    kIgnored,     // a further member of a WebDataset sample, such as a caption or a second image
    kSuperseded,  // an image or a class file whose name comes again, and not for another sample
  };

  Role role = Role::kUnused;
  bool has_rival_class_files = false;
  std::optional<uint32_t> class_file;  // of an image, as a place among the files
  uint32_t sample = 0;                 // tells apart the samples of a WebDataset's recurring key
};

struct Grouping {
  // Many other datasets have dots in their names, such as cat.0.jpg, so a shared key alone does not make one.
  bool is_webdataset = false;
  std::vector<Member> members;  // aligned with the files
};

struct GroupingRules {
  bool is_tar = false;            // only there does it mean anything that two files are adjacent
  bool keeps_all_images = false;  // so that a label file can choose among them
};

// `files` are those of one source, in its order.
Grouping GroupMembers(std::span<const SourceFile> files, GroupingRules rules);

// A member's path up to the first dot of its name.
std::string_view KeyOf(std::string_view path);

// A member's name from its first dot on, in lower case.
std::string MemberSuffix(std::string_view path);

// The label in a class file, which may be -1 for none.
std::optional<int32_t> ParseClassNumber(std::string_view text);

}  // namespace seekless::converter
