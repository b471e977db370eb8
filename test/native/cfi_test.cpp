#include "loaded.h"
#include "support/jdk.h"

#include <dlfcn.h>
#include <dwarf.h>
#include <elfutils/libdw.h>
#include <fcntl.h>
#include <random>

namespace {

std::string text_of(int rule, int64_t cfa_offset = 0, int64_t fp_offset = FP_UNCHANGED,
                    int64_t return_offset = 0) {
    return std::to_string(rule) + " " + std::to_string(cfa_offset) + " " + std::to_string(fp_offset) + " " +
           std::to_string(return_offset);
}

std::string text_of(const unwind_row *row) {
    if (!row) return text_of(UNWIND_NO_INFO);
    // Here libdw has an expression and no rule. The comparison with libunwind covers what they do.
    if (row->rule == UNWIND_PLT || row->rule == UNWIND_REALIGNED) return text_of(UNWIND_UNSUPPORTED);
    return text_of(row->rule, row->cfa_offset, row->fp_offset, row->return_offset);
}

// Where libdw says that a register is saved, from the CFA. `undefined` if it has no value in the caller.
int64_t saved_at(Dwarf_Frame *frame, int number, int64_t undefined) {
    Dwarf_Op room[3], *operations;
    size_t count;
    dwarf_frame_register(frame, number, room, &operations, &count);
    if (!count) return operations ? undefined : static_cast<int64_t>(FP_UNCHANGED);
    bool is_offset =
        count == 2 && operations[0].atom == DW_OP_call_frame_cfa && operations[1].atom == DW_OP_plus_uconst;
    return is_offset ? static_cast<int64_t>(operations[1].number) : static_cast<int64_t>(FP_LOST);
}

// libdw's row in the same words, and the address at which it ends.
std::string reference_row(Dwarf_CFI *cfi, uint64_t address, uint64_t *end) {
    Dwarf_Frame *frame;
    *end = address + 1;
    if (dwarf_cfi_addrframe(cfi, address, &frame) != 0) return text_of(UNWIND_NO_INFO);
    std::unique_ptr<Dwarf_Frame, decltype(&free)> owner(frame, free);
    bool is_signal;
    int64_t return_address = saved_at(frame, dwarf_frame_info(frame, nullptr, end, &is_signal), 1);
    Dwarf_Op *cfa;
    size_t count;
    dwarf_frame_cfa(frame, &cfa, &count);
    if (is_signal) return text_of(UNWIND_SIGNAL);
    if (return_address == 1) return text_of(UNWIND_OUTERMOST);
    bool is_at_hand = return_address < 0 ? return_address != FP_LOST : HAS_LINK_REGISTER && !return_address;
    if (!is_at_hand || count != 1 || cfa->atom != DW_OP_bregx ||
        (cfa->number != DWARF_SP && cfa->number != DWARF_FP))
        return text_of(UNWIND_UNSUPPORTED);
    return text_of(cfa->number == DWARF_SP ? UNWIND_SP : UNWIND_FP, static_cast<int64_t>(cfa->number2),
                   saved_at(frame, DWARF_FP, FP_LOST), return_address);
}

void expect_rows_of_libdw(const library *object, size_t fewest_rows) {
    ASSERT_NE(object, nullptr);
    elf_version(EV_CURRENT);
    int fd = open(object->path, O_RDONLY);
    Elf *elf = elf_begin(fd, ELF_C_READ_MMAP, nullptr);
    Dwarf_CFI *cfi = dwarf_getcfi_elf(elf);
    ASSERT_NE(cfi, nullptr);
    // Every row of either table is compared at its first address.
    const unwind_table &table = object->unwind;
    size_t compared = 0, differences = 0;
    for (uint32_t i = 0; i + 1 < table.count && differences < 10; i++) {
        for (uint64_t address = table.rows[i].address, end; address < table.rows[i + 1].address;
             address = end, compared++) {
            std::string expected = reference_row(cfi, address, &end),
                        actual = text_of(unwind_table_find(&table, address));
            differences += expected != actual;
            EXPECT_EQ(actual, expected) << object->name << " at " << std::hex << address;
            if (table.rows[i].rule == UNWIND_NO_INFO)
                end = std::max(end, address + 16); // functions are aligned
        }
    }
    EXPECT_GT(compared, fewest_rows);
    dwarf_cfi_end(cfi);
    elf_end(elf);
    close(fd);
}

TEST(Cfi, AgreesWithLibdwOnTheSystemsLibraries) {
    expect_rows_of_libdw(loaded_library("/libc.so"), 10000);
    expect_rows_of_libdw(loaded_library("/libstdc++.so"), 10000);
    expect_rows_of_libdw(loaded_library("/ld-linux"), 500);
}

using CfiOnJdk = testing::TestWithParam<Jdk>;
ON_EVERY_JDK(CfiOnJdk);

TEST_P(CfiOnJdk, AgreesWithLibdwOnLibjvm) {
    std::string path = GetParam().libjvm();
    ASSERT_NE(dlopen(path.c_str(), RTLD_LAZY), nullptr) << dlerror();
    expect_rows_of_libdw(loaded_library(path), 100000);
}

TEST(Cfi, DamagedInformationStillGivesASortedTable) {
    elf_image image;
    dl_iterate_phdr(
        [](dl_phdr_info *loaded, size_t, void *found) {
            elf_image_open(static_cast<elf_image *>(found), loaded);
            return static_cast<int>(strstr(loaded->dlpi_name, "/libelf") != nullptr);
        },
        &image);
    const elf_region *whole =
        std::find_if(image.regions, image.regions + image.region_count, [&](const elf_region &region) {
            return image.unwind_index - region.address < region.size;
        });
    size_t start = image.unwind_index - whole->address;
    std::mt19937 random(1);
    for (int round = 0; round < 300; round++) {
        // A copy of its own, so that the sanitizer sees any read past its end.
        std::vector<uint8_t> bytes(whole->bytes + start,
                                   whole->bytes + whole->size -
                                       (round % 3 ? 0 : random() % (whole->size - start)));
        for (int flips = 0; flips < round; flips++) bytes[random() % bytes.size()] = random();
        elf_region region{bytes.data(), image.unwind_index, bytes.size()};
        unwind_table table;
        cfi_input input{&region, 1, image.unwind_index, nullptr, 0};
        ASSERT_EQ(cfi_compile(&table, &input), 0);
        ASSERT_TRUE(round != 1 || table.count > 500);
        for (uint32_t i = 1; i < table.count; i++) {
            ASSERT_LT(table.rows[i - 1].address, table.rows[i].address);
            ASSERT_EQ(unwind_table_find(&table, table.rows[i].address), &table.rows[i]);
        }
        unwind_table_free(&table);
    }
}

} // namespace
