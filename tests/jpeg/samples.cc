#include "tests/jpeg/samples.h"

#include <algorithm>
#include <cstdlib>
#include <memory>

#include "image/jpeg/entry_points.h"
#include "image/jpeg/libjpeg_errors.h"
#include "image/jpeg/scan_walker.h"
#include "tests/support/pixels.h"

namespace seekless::testing {
namespace {

void ApplyRecipe(const JpegRecipe& recipe, jpeg_compress_struct& codec) {
  codec.image_width = recipe.size.width;
  codec.image_height = recipe.size.height;
  codec.input_components = recipe.components;
  codec.in_color_space = recipe.components == 1 ? JCS_GRAYSCALE : JCS_RGB;
  jpeg_set_defaults(&codec);
  jpeg_set_quality(&codec, recipe.quality, FALSE);  // low qualities get 16-bit tables
  codec.comp_info[0].h_samp_factor = recipe.sampling.width;
  codec.comp_info[0].v_samp_factor = recipe.sampling.height;
  codec.restart_interval = recipe.restart_interval;
  codec.optimize_coding = recipe.optimized_codes ? TRUE : FALSE;
  if (recipe.separate_red_codes) codec.comp_info[2].dc_tbl_no = codec.comp_info[2].ac_tbl_no = 0;
  if (recipe.progressive) jpeg_simple_progression(&codec);
}

}  // namespace

std::ostream& operator<<(std::ostream& out, const JpegRecipe& recipe) {
  return out << recipe.size.width << " x " << recipe.size.height << " x " << recipe.components << ", sampled "
             << recipe.sampling.width << " x " << recipe.sampling.height << ", quality " << recipe.quality
             << ", restart interval " << recipe.restart_interval;
}

JpegRecipe RandomRecipe(internal::Random& random, int max_side) {
  const auto side = [&] { return Between(random, 1, random.Below(4) == 0 ? 18 : max_side); };
  return {.size = {side(), side()},
          .components = random.Below(5) == 0 ? 1 : 3,
          .sampling = {Between(random, 1, 2), Between(random, 1, 2)},
          .quality = Between(random, random.Below(2) == 0 ? 95 : 1, 100),
          .restart_interval = random.Below(2) == 0 ? 0 : Between(random, 1, 20),
          .optimized_codes = random.Below(2) == 0,
          .separate_red_codes = random.Below(4) == 0};
}

std::vector<uint8_t> MakeJpeg(internal::Random& random, const JpegRecipe& recipe) {
  const Pixels picture(recipe.components, recipe.size);
  PaintRandomPicture(random, picture.planes());
  jpeg_error_mgr errors;
  jpeg_compress_struct codec;
  codec.err = jpeg_std_error(&errors);
  errors.output_message = [](j_common_ptr) {};
  jpeg_create_compress(&codec);
  uint8_t* bytes = nullptr;
  unsigned long size = 0;
  jpeg_mem_dest(&codec, &bytes, &size);
  ApplyRecipe(recipe, codec);
  jpeg_start_compress(&codec, TRUE);
  std::vector<uint8_t> interleaved(recipe.size.width * recipe.components);
  uint8_t* row = interleaved.data();
  for (int y = 0; y < recipe.size.height; ++y) {
    for (int c = 0; c < recipe.components; ++c) {
      const uint8_t* samples = picture.planes().Row(c, y);
      for (int x = 0; x < recipe.size.width; ++x) row[x * recipe.components + c] = samples[x];
    }
    jpeg_write_scanlines(&codec, &row, 1);
  }
  jpeg_finish_compress(&codec);
  jpeg_destroy_compress(&codec);
  std::vector<uint8_t> file(bytes, bytes + size);
  std::free(bytes);
  return file;
}

size_t FindMarker(std::span<const uint8_t> file, uint8_t code) {
  const uint8_t marker[] = {0xFF, code};
  return std::search(file.begin(), file.end(), marker, marker + 2) - file.begin();
}

std::vector<uint8_t> MakeEntryTable(std::span<const uint8_t> file, int spacing) {
  std::vector<uint8_t> table;
  const auto walker = std::make_unique<image::ScanWalker>();
  if (const std::optional<image::Frame> frame = image::ParseFrame(file)) {
    const std::span<const image::EntryPoint> mcus = walker->Walk(*frame);
    if (!mcus.empty()) image::EntryTable::Write(*frame, mcus, spacing, table);
  }
  return table;
}

}  // namespace seekless::testing
