// Label files and class lists, as people save them.
#include <gmock/gmock.h>

#include <string>

#include "converter/labels/assign.h"
#include "converter/labels/class_list.h"
#include "converter/labels/table_file.h"

namespace seekless::converter {
namespace {

using Names = std::vector<std::string>;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::ThrowsMessage;

struct Labelled {
  std::vector<int> labels;
  Names classes;
  uint64_t labels_without_image = 0;
};

Labelled Label(std::string_view file, const Names& paths = {"a 1.jpg", "b.jpg", "c.jpg"},
               const std::optional<Names>& classes = {}, const std::string& label_numbers = {},
               const std::string& encoding = {}) {
  Listing listing;
  for (const std::string& path : paths) listing.images.push_back({.path = path});
  const LabelInputs inputs{.classes = classes,
                           .table = ParseLabelTable(std::string(file), {}, encoding),
                           .labels_name = "labels.txt",
                           .label_numbers = label_numbers};
  const Labelling labelling = AssignLabels(listing, inputs, [](const std::string&) {});
  Labelled result{.classes = labelling.classes, .labels_without_image = labelling.labels_without_image};
  for (const ListedImage& image : listing.images) {
    EXPECT_EQ(image.problem.empty(), image.label != kNoLabel);
    result.labels.push_back(image.label);
  }
  return result;
}

std::string Utf16(std::string_view ascii, bool little_endian) {
  std::string bytes = little_endian ? "\xff\xfe" : "\xfe\xff";
  for (const char c : ascii) bytes += little_endian ? std::string{c, 0} : std::string{0, c};
  return bytes;
}

TEST(LabelFile, ReadsEveryFormOfOneTable) {
  const std::string plain = "a 1.jpg,dog\nb.jpg,cat\nc.jpg,dog\n";
  for (const std::string& file : Names{
           plain,
           "\xef\xbb\xbf" + plain,
           Utf16(plain, true),
           Utf16(plain, false),
           "a 1.jpg,dog\r\nb.jpg,cat\r\nc.jpg,dog",
           "a 1.jpg,dog\rb.jpg,cat\rc.jpg,dog\r",
           "image,label\n" + plain + "image,label\n",
           "Bild,Klasse\n" + plain,
           "My pets, March 2024\n\nfilename,class\n" + plain + "Total,3\n",
           "sep=;\na 1.jpg;dog\n;\nb.jpg;cat\n\nc.jpg;dog\n",
           "# made by a script\na 1.jpg\tdog\nb.jpg\tcat\nc.jpg\tdog\n",
           "\"a 1.jpg\", \"dog\"\n\"b.jpg\",\"cat\"\n c.jpg , dog ,\n",
           ",a 1.jpg,dog\n,b.jpg,cat\n,c.jpg,dog\n",
           "dog,a 1.jpg\ncat,b.jpg\ndog,c.jpg\n",
           ",Label,File Name,note\n0,dog,a 1.jpg,\"two\nlines, \"\"quoted\"\"\"\n1,cat,b.jpg\n2,dog,c.jpg,\n",
           "id,breed\na 1,dog\nb,cat\nc,dog\n",
           "a 1,dog\nb.jpg,cat\nc.JPEG,dog\n",
           "C:\\data\\val\\a 1.jpg,dog\n.\\b.jpg,cat\n/mnt/val/c.jpg,dog\n",
           "a 1.jpg dog\nb.jpg   cat\nc.jpg\tdog\n",
           "ImageId,PredictionString\na 1,dog 1 2 3 4 \nb,cat 1 2 3 4 cat 5 6 7 8 \nc,dog 1 2 3 4\n",
           "a 1.jpg\tdog\t0\t32\t44\t62\nb.jpg\tcat\t52\t55\t57\t59\nc.jpg\tdog\t4\t0\t60\t55\n",
       }) {
    SCOPED_TRACE(file);
    const Labelled result = Label(file);
    EXPECT_THAT(result.labels, ElementsAre(1, 0, 1));
    EXPECT_THAT(result.classes, ElementsAre("cat", "dog"));
    EXPECT_EQ(result.labels_without_image, 0);
  }
}

TEST(LabelFile, NumbersAreLabels) {
  for (const char* file : {"a 1.jpg 10\nb.jpg 0\nc.jpg 2\n", "\"a 1\" 10\nb 0\nc 2\n",
                           "a 1.jpg 1.000e+01\nb.jpg 0.0000\nc.jpg 2\nTotal 12\n", "10 a 1.jpg\n0 b.jpg\n2 c.jpg\n",
                           "name,y\na 1,10.0\nb,0.0\nc,2.0\n", "a 1,1E+01\nb,0E+00\nc,2E+00\n",
                           "The labels\n\"a 1.jpg\" 010\nb.jpg 0\nc.jpg 2\n"}) {
    SCOPED_TRACE(file);
    const Labelled result = Label(file);
    EXPECT_THAT(result.labels, ElementsAre(10, 0, 2));
    EXPECT_EQ(result.classes.size(), 11);
  }
}

TEST(LabelFile, CaffeListMayHaveCommasInItsPaths) {
  EXPECT_THAT(Label("tench, Tinca/1.jpg 1\nhen, fowl/1.jpg 0\n", {"hen, fowl/1.jpg", "tench, Tinca/1.jpg"}).labels,
              ElementsAre(0, 1));
}

TEST(LabelFile, ClassesWithNumbersForNames) {
  const Names classes = {"0", "1", "10", "2"};
  const Names paths = {"a.jpg", "b.jpg"};
  EXPECT_THAT(Label("a.jpg 2\nb.jpg 10\n", paths, classes).labels, ElementsAre(3, 2));
  EXPECT_THAT(Label("a.jpg,2\nb.jpg,3\n", paths, classes).labels, ElementsAre(2, 3));
  for (const char* file : {"a.jpg 2\nb.jpg 1\n", "a.jpg,2\nb.jpg,1\n"}) {
    EXPECT_THAT([&] { Label(file, paths, classes); }, ThrowsMessage<Error>(HasSubstr("label_numbers")));
    EXPECT_THAT(Label(file, paths, classes, "labels").labels, ElementsAre(2, 1));
    EXPECT_THAT(Label(file, paths, classes, "names").labels, ElementsAre(3, 1));
  }
}

TEST(LabelFile, ClassesInAListMayHaveSpaces) {
  const Labelled result = Label("1 707-320\n2 Cessna 172\n3 Falcon 900\n", {"1.jpg", "2.jpg", "3.jpg"});
  EXPECT_THAT(result.classes, ElementsAre("707-320", "Cessna 172", "Falcon 900"));
  EXPECT_THAT(result.labels, ElementsAre(0, 1, 2));
}

TEST(LabelFile, IsInTheEncodingThatItsMarkOrTheUserNames) {
  const std::string file = "b.jpg,cat\ncaf\xe9.jpg,th\xe9\n";
  // The file's own name may be in that encoding too.
  for (const char* path : {"caf\xc3\xa9.jpg", "caf\xe9.jpg"}) {
    const Labelled result = Label(file, {path}, {}, {}, "cp1252");
    EXPECT_THAT(result.classes, ElementsAre("cat", "th\xc3\xa9"));
    EXPECT_THAT(result.labels, ElementsAre(1));
  }
  EXPECT_THAT(Label("\xef\xbb\xbf"
                    "b.jpg,\xc3\xa9\n",
                    {"b.jpg"}, {}, {}, "cp1252")
                  .classes,
              ElementsAre("\xc3\xa9"));
  EXPECT_THAT([&] { Label(file); }, ThrowsMessage<Error>(HasSubstr("line 2: it is not UTF-8")));
  const std::string unmarked = Utf16("b.jpg,cat\n", true).substr(2);
  EXPECT_THAT([&] { Label(unmarked); }, ThrowsMessage<Error>(HasSubstr("encoding")));
  EXPECT_THAT(Label(unmarked, {"b.jpg"}, {}, {}, "utf-16le").classes, ElementsAre("cat"));
}

TEST(LabelFile, ReportsBothKindsOfGapAndKeepsTheNumbering) {
  const Labelled result = Label("gone.jpg,ant\nb.jpg,bee\nc.jpg,\n");
  EXPECT_THAT(result.labels, ElementsAre(kNoLabel, 1, kNoLabel));
  EXPECT_EQ(result.labels_without_image, 1);
}

TEST(LabelFile, ExactNameBeatsNearOne) {
  const Labelled result = Label("b.png,ant\nb.jpg,bee\n", {"b.jpg"});
  EXPECT_THAT(result.labels, ElementsAre(1));
  EXPECT_EQ(result.labels_without_image, 1);
}

TEST(LabelFile, NamesLineAndCauseOfWhatIsAmbiguous) {
  const std::pair<const char*, const char*> cases[] = {
      {"b.jpg,cat\n\nb.jpg,dog\n", "line 3: it gives \"b.jpg\" the class \"dog\", but line 1 gives it \"cat\""},
      {"b.jpg,cat,train\n", "line 1: there are 3 columns"},
      {"image,label,class_name\nb.jpg,0,cat\n", "line 1: both \"label\" and \"class_name\""},
      {"image,label\nb.jpg,cat\nc.jpg,big, dog\n", "line 3: expected 2 columns"},
      {"b.jpg,cat\nc.jpg,big, dog\n", "line 2: there are 3 columns"},
      {"b.jpg,\"cat\nc.jpg,12\"\n", "line 1: a quote is opened"},
      {"b.jpg,1,0,0,0,0\n", "there are 6 columns"},
      {"a 1.jpg,cat\nb.jpg,\"cat\n", "line 2: a quote is opened"},
      {"b.jpg 1\nc.jpg 2 3\n", "line 2: \"2 3\" is several numbers"},
      {"a 1.jpg 1\nb.jpg 2\nc.jpg N/A\n", "line 3: \"N/A\" is no whole number"},
      {"b.jpg 0\nc.jpg -1\n", "line 2: the label -1"},
      {"490\n361\n", "give the whole devkit"},
      {"x.jpg,cat\n", "the source has no image \"x.jpg\", nor any other"},
      {"\n\n", "empty"},
  };
  for (const auto& entry : cases) {
    EXPECT_THAT([&] { Label(entry.first); }, ThrowsMessage<Error>(HasSubstr(entry.second)));
  }
  EXPECT_THAT(
      [] {
        Label("1.jpg,cat\n", {"a/1.jpg", "b/1.jpg"});
      },
      ThrowsMessage<Error>(HasSubstr("line 1: \"1.jpg\" could be \"a/1.jpg\" or \"b/1.jpg\"")));
  EXPECT_THAT([] { Label("b.jpg,cat\n", {"b.jpg"}, Names{"dog"}); },
              ThrowsMessage<Error>(HasSubstr("line 1: the class \"cat\" is not among")));
  EXPECT_THAT(
      [] {
        Label("b.jpg 2\n", {"b.jpg"}, Names{"cat", "dog"});
      },
      ThrowsMessage<Error>(HasSubstr("which count from 0")));
}

TEST(ClassList, ReadsEveryFormOfOneList) {
  for (const std::string& file : Names{
           "sea lion\nant\nbee\n",
           Utf16("sea lion\r\n\r\nant\r\n\r\nbee\r\n\r\n", true),
           "\xef\xbb\xbf\"sea lion\",\n ant ;\nbee",
           "class\nsea lion\nant\nbee\n",
           "Our animals\n\nsea lion\nant\nbee\n",
           "# in label order\nsea lion\nant\nbee\n",
           "index,name\n1,ant\n0,\"sea lion\"\n2,bee\n",
           "0 sea lion\n1 ant\n2 bee\n",
           "ant 1\nsea lion 0\nbee 2\n",
           "sea lion\t0\nant\t1\nbee\t2\n",
       }) {
    EXPECT_THAT(ParseClassList(file), ElementsAre("sea lion", "ant", "bee")) << file;
  }
  EXPECT_THAT(ParseClassList("10\n2\n"), ElementsAre("10", "2"));
  EXPECT_THAT(ParseClassList("class 0\nclass 1\n"), ElementsAre("class 0", "class 1"));
  EXPECT_THAT(ParseClassList("Boeing 737\nFalcon 900\n"), ElementsAre("Boeing 737", "Falcon 900"));
}

TEST(ClassList, ReadsSynsetMapping) {
  EXPECT_THAT(ParseClassList("Synsets\nn01440764 tench, Tinca tinca\nn01443537 goldfish, Carassius auratus\n"),
              ElementsAre("n01440764", "n01443537"));
  EXPECT_THAT(ParseClassList("background\nn01440764\n"), ElementsAre("background", "n01440764"));
  EXPECT_THAT([] { ParseClassList("other\nn01440764\n"); }, ThrowsMessage<Error>(HasSubstr("a title or a class")));
}

TEST(ClassList, RefusesWhatIsAmbiguous) {
  EXPECT_THAT([] { ParseClassList("ant\nbee\nant\n"); },
              ThrowsMessage<Error>(HasSubstr("line 3: the class \"ant\" is also on line 1")));
  EXPECT_THAT([] { ParseClassList("1 ant\n2 bee\n"); }, ThrowsMessage<Error>(HasSubstr("line 2: the number")));
  EXPECT_THAT([] { ParseClassList("ant 1\nbee 2\n"); }, ThrowsMessage<Error>(HasSubstr("line 2: the number")));
  EXPECT_THAT([] { ParseClassList("{\"0\": \"ant\"}"); }, ThrowsMessage<Error>(HasSubstr("JSON")));
}

}  // namespace
}  // namespace seekless::converter
