import java.io.File;
import java.lang.reflect.Method;

/** Prints "TYPE COUNT" for the events that JMC's parser finds. By reflection, so that it builds without JMC. */
public class CountInJmc {
    static Object call(String type, String method, Object target) throws ReflectiveOperationException {
        return Class.forName("org.openjdk.jmc.common.item." + type).getMethod(method).invoke(target);
    }

    public static void main(String[] args) throws ReflectiveOperationException {
        Method load = Class.forName("org.openjdk.jmc.flightrecorder.JfrLoaderToolkit").getMethod("loadEvents", File.class);
        for (Object events : (Iterable<?>) load.invoke(null, new File(args[0]))) {
            Object type = call("IType", "getIdentifier", call("IItemIterable", "getType", events));
            System.out.println(type + " " + call("IItemIterable", "getItemCount", events));
        }
    }
}
