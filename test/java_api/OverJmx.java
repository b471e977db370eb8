import java.lang.management.ManagementFactory;
import javax.management.MBeanServer;
import javax.management.ObjectName;

/** Drives the bean that a -javaagent has registered, as a JMX client would: by names alone. */
public class OverJmx {
    private static final MBeanServer SERVER = ManagementFactory.getPlatformMBeanServer();

    private static Object invoke(ObjectName bean, String operation, Object... arguments) throws Exception {
        String[] types = new String[arguments.length];
        for (int i = 0; i < types.length; i++) {
            types[i] = arguments[i] instanceof Long ? "long" : arguments[i] instanceof Integer ? "int" : "java.lang.String";
        }
        return SERVER.invoke(bean, operation, arguments, types);
    }

    static void counted() {}

    public static void main(String[] args) throws Exception {
        ObjectName bean = new ObjectName("one.profiler:type=AsyncProfiler");
        System.out.println(((String) invoke(bean, "execute", "status")).substring(0, 20));
        invoke(bean, "stop");
        for (String operation : new String[] {"start", "resume"}) {
            invoke(bean, operation, "OverJmx.counted", 2L);
            for (int i = 0; i < 10; i++) counted();
            invoke(bean, "stop");
        }
        System.out.println(SERVER.getAttribute(bean, "Version") + " " + SERVER.getAttribute(bean, "Samples"));
        System.out.print(invoke(bean, "dumpCollapsed", "TOTAL"));
        for (String operation : new String[] {"dumpTraces", "dumpFlat"}) {
            System.out.println(((String) invoke(bean, operation, 0)).contains("OverJmx.counted"));
        }
        System.out.println(((byte[]) invoke(bean, "dumpOtlp", "SAMPLES")).length > 100);
    }
}
