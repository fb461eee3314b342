package dev.fewbits.chips;

import static org.assertj.core.api.Assertions.assertThat;

import dev.fewbits.formats.Formats;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

class ArchitectureTest {
    @ParameterizedTest
    @CsvSource({
        "gfx90a, gfx90a, 64, , false",
        "gfx942:sramecc+:xnack-, gfx942, 64, FNUZ, false",
        "gfx950, gfx950, 64, OCP, true",
        "gfx1100, gfx1100, 32, , false",
        "gfx1200, gfx1200, 32, OCP, false",
        "GFX1201, gfx1201, 32, OCP, false",
        "gfx1250:xnack-, gfx1250, 32, OCP, true",
        "sm_89, sm_89, 32, OCP, false",
        "sm_90a, sm_90, 32, OCP, false",
        "sm_100f, sm_100, 32, OCP, true",
        "sm_130, sm_130, 32, OCP, false"
    })
    void knowsEachTarget(String target, String name, int waveSize, Architecture.Fp8 fp8, boolean hasMx) {
        Architecture architecture = Architecture.of(target);
        assertThat(architecture.name()).isEqualTo(name);
        assertThat(architecture.waveSize()).isEqualTo(waveSize);
        assertThat(architecture.fp8().orElse(null)).isEqualTo(fp8);
        assertThat(architecture.hasMx()).isEqualTo(hasMx);
        assertThat(architecture.multiplies(Formats.E4M3FNUZ)).isEqualTo(fp8 == Architecture.Fp8.FNUZ);
        assertThat(architecture.multiplies(Formats.E4M3FN)).isEqualTo(fp8 == Architecture.Fp8.OCP);
    }

    @ParameterizedTest
    @ValueSource(strings = {"gfx12500", "gfx12", "gfx94", "gfx940", "sm_80", "sm_9", "sm_900000", ""})
    void neverMatchesByPrefix(String target) {
        assertThat(Architecture.find(target)).isEmpty();
    }

    @Test
    void ofTheGfx12PartsOnlyGfx1250HasTheLongFragment() {
        assertThat(Architecture.all())
                .filteredOn(each -> each.name().startsWith("gfx12"))
                .filteredOn(each -> each.fragments().stream().anyMatch(fragment -> fragment.k() == 128))
                .containsExactly(Architecture.of("gfx1250"));
    }

    @Test
    void everyModelReadsFormatsThatItsChipHas() {
        for (MatrixModel model : MatrixModel.all()) {
            assertThat(Architecture.all())
                    .as("%s", model)
                    .anyMatch(chip -> chip.accumulator().orElse("").equals(model.chip())
                            && model.inputs().stream().allMatch(chip::multiplies));
        }
    }
}
