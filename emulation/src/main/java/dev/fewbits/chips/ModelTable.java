package dev.fewbits.chips;

import java.util.List;
import java.util.stream.Stream;

/** The chips whose arithmetic is known. Each line is a name and a definition, such as {@code fewbits probe} prints. */
final class ModelTable {
    private static final String CDNA3 = "/bits=24/c-bits=32/join=down/sum-bits=31/overflow=product/nan=ffc00000";
    private static final String RDNA3 = "/step=2/bits=24/c-bits=26/cut=complement/flush=f32/nan=ffc00000.ffc00a3d";
    private static final String RDNA4 = "/sum=grouped/bits=24/c-bits=26/cut=down/join=down/drop=0";
    private static final String ADA = "/round=zero/lowest=-132";
    private static final String HOPPER = "/round=zero/lowest=-133";
    private static final String OCP = "e4m3fn.e5m2";
    private static final String F8F6F4 = OCP + ".e3m2.e2m3.e2m1";

    static final List<MatrixModel> ROWS = Stream.of(
                    rows("cdna3", "e4m3fnuz.e5m2fnuz", "/sum=merged/step=16/group=8/k-order=2.4.8.1/drop=1" + CDNA3),
                    rows("cdna3", "f16 bf16", "/sum=merged/step=8" + CDNA3),
                    rows("hopper", OCP, "/step=32/bits=13/result=13" + HOPPER),
                    rows("hopper", "f16 bf16", "/step=16/bits=25" + HOPPER),
                    rows("hopper", "tf32", "/step=8/bits=25" + HOPPER),
                    rows("ada", OCP, "/step=16/bits=13/result=13" + ADA),
                    rows("ada", "f16 bf16", "/step=8/bits=24" + ADA),
                    rows("ada", "tf32", "/step=4/bits=24" + ADA),
                    rows(
                            "blackwell",
                            "e2m1",
                            "/scales=32.16/sum=blocks/step=64/group=16/bits=35/round=zero/lowest=-139"),
                    rows("blackwell", F8F6F4, "/scales=32/step=32/bits=25" + HOPPER),
                    rows("blackwell", F8F6F4, "/step=32/bits=25" + HOPPER),
                    rows("blackwell", "f16 bf16", "/step=16/bits=25" + HOPPER),
                    rows("blackwell", "tf32", "/step=8/bits=25" + HOPPER),
                    rows("rdna3", "f16 bf16", RDNA3),
                    rows("rdna4", OCP, "/step=8/group=4/nan=ffc00a3d.ffc00a3d" + RDNA4),
                    rows("rdna4", "f16 bf16", "/step=4/group=2/k-order=1.2.8.4/nan=ffc00000.ffc00a3d" + RDNA4),
                    rows("cdna2", "f16 bf16", "/sum=pairwise/step=4/k-order=1.2.4.8/flush=all/nan=ffc00000"))
            .flatMap(rows -> rows)
            .toList();

    private ModelTable() {}

    private static Stream<MatrixModel> rows(String chip, String inputSets, String options) {
        return Stream.of(inputSets.split(" ", -1))
                .map(inputs -> new MatrixModel(chip, ModelOptions.parse("matrix/inputs=" + inputs + options)));
    }
}
