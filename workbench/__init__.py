"""The two faces: the Streamlit app and the `seams` command."""
