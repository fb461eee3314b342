package dev.fewbits.checkpoints.internal.hub;

import static org.assertj.core.api.Assertions.assertThat;

import java.net.URI;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class ProxiesTest {
    @ParameterizedTest
    @CsvSource({
        "a.test,https://a.test,true",
        "A.test,https://b.a.test,true",
        "a.test,https://ba.test,false",
        ".a.test,https://a.test,false",
        ".a.test,https://b.a.test,true",
        "*.a.test,https://b.a.test,true",
        "a.test:8,https://a.test:8,true",
        "a.test:8,https://a.test,false",
        "http://a.test,https://a.test,false",
        "192.0.2.0/25,http://192.0.2.127,true",
        "192.0.2.0/25,http://192.0.2.128,false",
        "192.0.2.0/25,http://a.test,false",
        "::1,http://[::1]:8,true",
        "'',http://a.test,false"
    })
    void readsNoProxyAsPythonDoes(String entry, URI target, boolean exempt) {
        assertThat(Proxies.exempts(entry, target)).isEqualTo(exempt);
    }
}
