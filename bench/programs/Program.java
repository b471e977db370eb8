/** A real program's unit of work. Two threads call it at once. */
interface Program {
    void serve(int request) throws Exception;
}
