"""The public data sets that octlib knows by name: their readers, credits and sources."""

from dataclasses import dataclass

from octlib.errors import unknown

_GITHUB = "https://raw.githubusercontent.com/"


@dataclass(frozen=True)
class Source:
    """A public data set.

    Attributes:
        reader: `module.function` in `octlib.data.sets`. It is imported only when the set is read.
        url: the base address of the files in `indexes/<name>.sha256`, if there is a direct one.
        zipped: those files are ZIP archives.
        by_hand: otherwise, how to obtain the set.
        diagnosis_reader: reads the set's volumes with a diagnosis, where `reader` reads its scans with masks.
        about: what it holds, for a reader of results.
        note: what a class of this set holds, where its name does not say all.
    """

    reader: str
    credit: str
    url: str | None = None
    zipped: bool = False
    by_hand: str = ""
    diagnosis_reader: str | None = None
    about: str = ""
    note: str = ""


SOURCES = {
    "socta": Source(
        "octa.socta",
        "Wang et al. 2021, doi:10.5281/zenodo.5075194 (CC BY 4.0), in a third party's crops",
        url=_GITHUB + "miccai2418/FedICRA/97b8e2cfd7b638231152ff1ec19643aeb43c5eaa/data/FAZ/Domain4/",
        about="910 OCT angiograms of the central 3 x 3 mm from a Topcon Triton, with tracings of the foveal "
        "avascular zone. It has no patient ids, so a group is a scan and its copies.",
    ),
    "chase": Source(
        "fundus.chase",
        "Fraz et al. 2012, doi:10.1109/TBME.2012.2205687 (CC BY 4.0), in a third party's copy",
        url=_GITHUB + "sraashis/deepdyn/48018b62a245dd791e45d60b28068489a8c32742/data/CHASEDB/",
        about="28 fundus photographs of 14 children, with two graders' tracings of the vessels.",
    ),
    "fazid": Source(
        "octa.fazid",
        "Agarwal, Jothi Balaji, Raman and Lakshminarayanan 2020 (FAZID)",
        by_hand="Ask its authors, and lay it out as images/001_D_1.png and masks/001_D_1.png.",
        about="304 OCT angiograms from a Zeiss Cirrus, of diabetic, myopic and normal eyes, with tracings.",
    ),
    "octa500": Source(
        "octa.octa500", "OCTA-500, IEEE DataPort", by_hand="Ask for its password at IEEE DataPort."
    ),
    "drive": Source(
        "fundus.drive", "DRIVE, drive.grand-challenge.org", by_hand="Sign up at drive.grand-challenge.org."
    ),
    "unal": Source(
        "fluid.unal",
        "Padilla-Pantoja et al. 2022, doi:10.1167/tvst.11.9.29 (no licence; its authors ask to be cited)",
        url=_GITHUB + "yeisonlegarda/Etiologic-Classification-of-Macular-Edema-using-a-DeepLearningApproach"
        "OpticalCoherenceTomogr/23002841dda445cb17c19e2dfb2164a03d0810a7/",
        diagnosis_reader="diagnoses.unal_bags",
        about="B-scans of macular oedema and of controls: 330 with masks of cysts and other fluid, and 265 "
        "unordered bags of 1 to 5 with a diagnosis. A group is an examination day, not a patient.",
    ),
    "kermany_lesions": Source(
        "kermany.kermany_lesions",
        "scans by Kermany, Zhang and Goldbaum 2018, doi:10.17632/rscbjbr9sj (listed as CC BY 4.0, and by "
        "some as for research only); outlines by E. A. Koshaev, master's thesis, ETU LETI 2025 (CC BY 4.0)",
        url=_GITHUB + "akulistus/oct-segmentation-model/5e60a203563921d57b699b15892f95d31fdac516/"
        "annotation/YOLO-style-annotations-raw-2/",
        about="399 Spectralis B-scans of 173 patients, with outlines of four lesions. No eye is healthy.",
        note="PED includes drusen.",
    ),
    "nyu_onh": Source(
        "nyu.nyu_onh",
        "Maetschke et al. 2019, doi:10.1371/journal.pone.0219126; data doi:10.5281/zenodo.1481223 (listed as "
        "CC BY-NC 4.0), in a third party's reduced copy",
        url=_GITHUB + "yuliytsank/glaucoma-project/59008d8cb7601ebb1dd66aa0253b80587995e70f/"
        "Images/Data/NP_Volumes/subsampled_all/",
        about="1,110 Cirrus volumes of the optic nerve head from 624 patients, 847 with glaucoma and 263 "
        "normal. Each has 64 ordered slices of 22 x 64 pixels, too coarse to show the retina's layers.",
    ),
    "amd_sd": Source(
        "fluid.amd_sd",
        "Hu et al. 2024, doi:10.1038/s41597-024-03844-6 (listed as CC BY-NC-ND)",
        url="https://ndownloader.figshare.com/files/",
        zipped=True,
    ),
    "aroi": Source(
        "fluid.aroi",
        "Melinscak et al. 2021, doi:10.1080/00051144.2021.1973298",
        by_hand="Ask its authors.",
        note="SRF includes subretinal hyperreflective material (SHRM).",
    ),
    "duke_dme": Source(
        "duke.duke_dme",
        "Chiu et al. 2015, doi:10.1364/BOE.6.001172",
        by_hand="Download it from its authors' page at Duke University.",
    ),
    "retouch": Source(
        "retouch.retouch",
        "RETOUCH, retouch.grand-challenge.org",
        by_hand="Sign the agreement at retouch.grand-challenge.org.",
    ),
    "duke_amd": Source(
        "diagnoses.duke_amd",
        "Farsiu et al. 2014, doi:10.1016/j.ophtha.2013.07.013",
        by_hand="Download it from its authors' page at Duke University.",
    ),
    "olives": Source(
        "diagnoses.olives",
        "Prabhushankar et al. 2022, doi:10.5281/zenodo.7105232 (CC BY 4.0)",
        by_hand="Download its 34 GB, with its label tables, from doi.org/10.5281/zenodo.7105232.",
    ),
    "neh_ut": Source(
        "diagnoses.neh_ut",
        "Sotoudeh-Paima et al. 2022, doi:10.17632/8kt969dhx6.1 (CC BY 4.0)",
        by_hand="Download it, with data_information.csv, from doi.org/10.17632/8kt969dhx6.1.",
    ),
}


def source(name: str) -> Source:
    if name not in SOURCES:
        raise unknown("data set", name, SOURCES)
    return SOURCES[name]
